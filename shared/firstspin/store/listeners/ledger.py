"""Counts a batch of listens, totals and thumbs, each once however often it is sent."""

from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from firstspin.listen_log import NO_TRACK
from firstspin.store import Database
from firstspin.store.catalog.artists import Artists
from firstspin.store.catalog.titles import Titles
from firstspin.store.catalog.tracks import Tracks
from firstspin.store.listeners.editing import Edit, Records
from firstspin.store.listeners.posting import Posting, forget_impossible_totals
from firstspin.store.listeners.records import (
    CHUNKS,
    CLOCK_SLACK_SECONDS,
    COUNTS,
    RECOUNTS,
    TAIL,
    TOTALS,
    Record,
)
from firstspin.store.listeners.reports import Reports, Verdict, distinct
from firstspin.store.listeners.telling import Announce, Telling
from firstspin.tracks import NO_ARTIST

FIELDS = (COUNTS, RECOUNTS, TOTALS, TAIL, CHUNKS)

Places = NDArray[np.intp]

_NAMES = attrgetter("artist", "artist_id", "track", "track_id")


class Ledger:
    def __init__(self, database: Database, announce: Announce) -> None:
        self.records = Records(database)
        self.artists, self.tracks = Artists(database), Tracks(database)
        self.titles = Titles(database, self.tracks)
        self.like_after = database.settings.like_after
        self.announce = announce

    async def apply(self, reports: Reports, now: float) -> NDArray[np.uint8]:
        """Each report's Verdict. Safe to repeat."""
        if not reports:
            return np.zeros(0, np.uint8)
        counting = _Counting(self, reports, now)
        while waiting := counting.take_waiting_users():
            await self.records.edit(waiting, FIELDS, counting.change, is_answered=False)
        # Repeats too, since a crash may have come between counting them and this.
        rows = counting.columns.rows
        heard = np.flatnonzero(
            (counting.verdicts <= Verdict.REPEATED)
            & (rows["track"] != NO_TRACK)
            & counting.columns.is_listen
        )
        if len(heard):
            tracks, users = rows["track"][heard], counting.user_numbers[heard]
            if counting.has_track_ids:
                listens = zip(tracks.tolist(), reports.at(heard), users.tolist(), strict=True)
                await self.titles.weigh(
                    (track, listen.track, user)
                    for track, listen, user in listens
                    if listen.track_id is not None
                )
            await self.tracks.witness(tracks, users)
        return counting.verdicts


class _Counting:
    """One batch. Its arrays have a place for each report."""

    def __init__(self, ledger: Ledger, reports: Reports, now: float) -> None:
        self.columns = reports.columns()
        self.verdicts = np.zeros(len(reports), np.uint8)
        self.user_numbers = np.zeros(len(reports), np.int32)
        self.has_track_ids = False
        self._ledger, self._reports, self._now = ledger, reports, now
        users, user_of = distinct(map(str, map(attrgetter("user"), reports.reports)))
        by_user = np.argsort(user_of, kind="stable")
        ends = np.cumsum(np.bincount(user_of)).tolist()
        spans = map(slice, [0, *ends], ends)
        self._waiting = {user: by_user[span] for user, span in zip(users, spans, strict=True)}
        self._places_of: dict[str, Places] = {}

    def take_waiting_users(self) -> list[str]:
        self._places_of, self._waiting = self._waiting, {}
        return list(self._places_of)

    async def change(self, edit: Edit) -> None:
        if not (admitted := {each: p for each in edit.records if len(p := self._admit(each))}):
            return
        await self._number_names(np.sort(np.concatenate(list(admitted.values()))))
        if (self.columns.rows["artist"] == NO_ARTIST).any():
            admitted = {each: p for each, p in map(self._with_artists, admitted.items()) if len(p)}
            if not admitted:
                return
        await edit.sign_up(admitted, self._now)

        lengths = list(map(len, admitted.values()))
        ends = np.cumsum(lengths).tolist()
        slices = dict(zip(admitted, map(slice, [0, *ends], ends), strict=True))
        posting = Posting(self._reports, self.columns, np.concatenate(list(admitted.values())))
        await edit.read_more(
            {each: posting.fields_needed(each, own) for each, own in slices.items()}
        )
        self.user_numbers[posting.places] = np.repeat([r.own.number for r in admitted], lengths)

        telling = Telling(edit, posting, slices, self._ledger.like_after)
        for record, own in slices.items():
            if record.own.active_at > self._now + CLOCK_SLACK_SECONDS:
                forget_impossible_totals(record, self._now)
            posting.post(record, own)
            if record.changed:
                record.own.active_at = self._now
        self.verdicts[posting.places] = np.where(posting.is_new, Verdict.COUNTED, Verdict.REPEATED)
        telling.tell(self._ledger.announce)

    def _admit(self, record: Record) -> Places:
        """The places of the user's reports that may count. The others get their verdicts."""
        account, places = record.account, self._places_of[record.name]
        if not (record.tombstone or (account and account.expired_before) or record.heir):
            return places
        times, received_at = self.columns.rows["time"][places], self.columns.received_at[places]
        erased = record.erased_before(self._now)
        is_erased = (received_at <= erased) | (times < np.floor(erased))
        # What arrived by a clock that was ahead is compared with the erasure by that clock.
        is_ahead = received_at > self._now + CLOCK_SLACK_SECONDS
        is_erased |= is_ahead & (received_at <= record.erasure.at)
        is_expired = times < (account.expired_before if account else 0)
        self.verdicts[places[is_expired]] = Verdict.EXPIRED
        self.verdicts[places[is_erased]] = Verdict.ERASED
        places = np.compress(~(is_erased | is_expired), places)
        if heir := record.heir:
            self._waiting[heir] = np.union1d(self._waiting.get(heir, places), places)
            return places[:0]
        return places

    def _with_artists(self, admitted: tuple[Record, Places]) -> tuple[Record, Places]:
        record, places = admitted
        is_nobody = self.columns.rows["artist"][places] == NO_ARTIST
        self.verdicts[places[is_nobody]] = Verdict.NO_ARTIST
        return record, places[~is_nobody]

    async def _number_names(self, places: Places) -> None:
        """Only now, so that an erased user's reports leave no names behind."""
        reports, rows = self._reports.at(places), self.columns.rows
        # One pass over the reports finds what is distinct, and only that is looked at further.
        named, name_of = distinct(map(_NAMES, reports))
        self.has_track_ids |= any(name[3] is not None for name in named)
        credits, credit_of = distinct(name[:2] for name in named)
        artists = np.array(await self._ledger.artists.number_credits(credits))[credit_of]
        titles = (
            (artist, name[2], name[3]) for artist, name in zip(artists.tolist(), named, strict=True)
        )
        tracks = np.array(await self._ledger.tracks.number_titles(titles))
        rows["artist"][places], rows["track"][places] = artists[name_of], tracks[name_of]
