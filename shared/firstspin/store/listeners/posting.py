"""Enters one listener's reports in their record."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from firstspin.arrays import Numbers
from firstspin.listen_log import ROW, Log
from firstspin.listens import Thumb, Total
from firstspin.preferences import MAX_SECONDS_AHEAD
from firstspin.store.listeners import chunks, counts, marks, repeats
from firstspin.store.listeners.records import (
    CHUNKS,
    COUNTS,
    RECOUNTS,
    THUMB,
    THUMBS,
    TOTALS,
    Record,
)
from firstspin.store.listeners.reports import Columns, Reports, snapshot_of

_THUMB_VERDICTS = {"up": 1, "down": -1, "none": 0}


class Posting:
    """The reports of one attempt, sorted by user. A user's are a slice of these arrays."""

    def __init__(self, reports: Reports, columns: Columns, places: NDArray[np.intp]) -> None:
        self.places = places  # in the batch
        self.columns = Columns._make(column.take(places) for column in columns)
        self.is_new = np.ones(len(places), np.bool_)
        self.plays: Numbers = np.zeros(len(places), np.int32)  # see counts.add_listens
        self.reports = reports
        self._rows, self._marks = self.columns.rows, self.columns.marks
        self._has_marks = bool(self._marks.any())
        self._has_only_listens = bool(self.columns.is_listen.all())
        self._earliest_twins = repeats.earliest_twins(self._rows)

    def has_only_listens(self, own: slice) -> bool:
        return self._has_only_listens or bool(self.columns.is_listen[own].all())

    def fields_needed(self, record: Record, own: slice) -> list[str]:
        """Beyond those that every edit of the ledger reads."""
        fields = self._chunks_near(record, own)
        fields += chunks.fields_to_append(record, own.stop - own.start)
        if self._has_marks and (own_marks := list(filter(None, self._marks[own].tolist()))):
            fields += marks.fields_to_add(record, own_marks)
        return fields if self.has_only_listens(own) else [*fields, THUMBS]

    def post(self, record: Record, own: slice) -> None:
        if self._has_marks:
            self._check_marks(record, own)
        near = self._chunks_near(record, own)
        known = chunks.rows_of(record, near) if near else chunks.tail_of(record)
        if self.has_only_listens(own):
            added = self._post_listens(record, own, known)
        else:
            added = self._post_in_turn(record, own, known)
        if len(added):
            chunks.append(record, added)

    def _chunks_near(self, record: Record, own: slice) -> list[str]:
        if not record[CHUNKS]:
            return []
        first, last = self._earliest_twins[own].min(), self._rows["time"][own].max()
        # A total needs all the listens after it.
        last = last + repeats.REACH if self.has_only_listens(own) else np.inf
        return chunks.fields_between(record, first, last)

    def _check_marks(self, record: Record, own: slice) -> None:
        if len(marked := own.start + np.flatnonzero(self._marks[own])):
            times = self._rows["time"][marked].astype(np.uint32)
            seconds = np.where(self.columns.is_listen[marked], times, marks.NO_SECOND)
            self.is_new[marked] = marks.add(record, self._marks[marked].tolist(), seconds.tolist())

    def _post_listens(self, record: Record, own: slice, known: Log) -> Log:
        rows, is_new = self._rows[own], self.is_new[own]
        if len(added := repeats.find_repeats(known, rows, is_new)):
            counts.add_listens(record, rows, is_new, self.plays[own])
        return added

    def _post_in_turn(self, record: Record, own: slice, known: Log) -> Log:
        """A listen in the same second as an undated total falls on the side that it arrived on."""
        log, reports = known, self.reports.reports
        kinds = (type(reports[place]) for place in self.places[own].tolist())
        start = own.start
        for kind, run in groupby(kinds):
            turn = slice(start, start := start + len(list(run)))
            if kind is Total:
                self._post_totals(record, turn, log)
            elif kind is Thumb:
                self._post_thumbs(record, turn)
            else:
                log = chunks.joined([log, self._post_listens(record, turn, log)])
        return log[len(known) :]

    def _post_totals(self, record: Record, turn: slice, log: Log) -> None:
        held = {artist: rest for artist, *rest in counts.counts_of(record).tolist()}
        stored = np.frombuffer(record[TOTALS], counts.TOTAL).tolist()
        totals = {artist: (until, snapshot) for artist, until, snapshot in stored}
        latest = log["time"].max(initial=-1)
        rows = self._rows[turn]
        columns = (self.places[turn], self.is_new[turn], rows["artist"], rows["time"].astype(int))
        for place, is_new, artist, as_of in zip(*(each.tolist() for each in columns), strict=True):
            total, arrival = self.reports.reports[place], self.reports.arrival(place)
            assert isinstance(total, Total)
            until, snapshot = totals.get(artist, (0, None))
            plays, by_radio = held.get(artist, (0, 0))
            if not is_new:
                continue
            if snapshot == (own_snapshot := snapshot_of(total, arrival)):
                plays += total.plays
            elif as_of >= until:
                later = counts.plays_after(log, artist, as_of) if latest > as_of else 0
                plays = total.plays + later
                # A listen that arrives after an undated total counts, even in the same second.
                totals[artist] = max(as_of - (total.as_of is None), 0), own_snapshot
            held[artist] = [min(plays, counts.MOST_PLAYS), min(by_radio, plays)]
        if self.is_new[turn].any():
            counts.set_counts(record, _table(held, counts.COUNT))
            record[TOTALS] = _table(totals, counts.TOTAL).tobytes()

    def _post_thumbs(self, record: Record, turn: slice) -> None:
        """For each track, the latest thumb stands."""
        thumbs = {track: rest for track, *rest in np.frombuffer(record[THUMBS], THUMB).tolist()}
        for at in range(turn.start, turn.stop):
            thumb, row = self.reports.reports[self.places[at]], self._rows[at]
            assert isinstance(thumb, Thumb)
            track, new = int(row["track"]), [_THUMB_VERDICTS[thumb.thumb], float(row["time"])]
            old = thumbs.get(track, [0, -1.0])
            self.is_new[at] = new != old and new[1] >= old[1]
            if self.is_new[at]:
                thumbs[track] = new
                record[THUMBS] = _table(thumbs, THUMB).tobytes()


def forget_impossible_totals(record: Record, now: float) -> None:
    """A total that was stamped by a clock far ahead would hide every listen until then."""
    totals = np.frombuffer(record[TOTALS], counts.TOTAL).copy()
    if (is_ahead := totals["until"] > now + MAX_SECONDS_AHEAD).any():
        totals["until"][is_ahead] = now - MAX_SECONDS_AHEAD
        record[TOTALS] = totals.tobytes()


def warm_up() -> None:
    """Compile the kernels now, and not while a listener waits."""
    record, rows, is_new = Record(""), np.zeros(1, ROW), np.ones(1, np.bool_)
    record.load((COUNTS, RECOUNTS, TOTALS), [None] * 3)
    repeats.find_repeats(rows.copy(), rows, is_new.copy())
    counts.add_listens(record, rows, is_new, np.zeros(1, np.int32))
    record[RECOUNTS] = record[COUNTS]
    counts.counts_of(record)
    counts.columns_of(record, 0)


def _table(rows: Mapping[int, Sequence[float]], dtype: np.dtype[np.void]) -> NDArray[np.void]:
    return np.array([(key, *rest) for key, rest in sorted(rows.items())], dtype)
