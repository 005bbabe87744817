"""Turns a user of format 1 into a record."""

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from firstspin.arrays import Numbers
from firstspin.listen_log import ROW, UNKNOWN_SECONDS, How, Log
from firstspin.store.backup.format_1.ties import packed_ties
from firstspin.store.backup.format_1.values import Coverage, OldUser
from firstspin.store.listeners import chunks, counts, marks, records
from firstspin.store.listeners.records import TIES, Account, Details, Picture, Record

_READ = (records.CHUNKS, records.TAIL, records.DETAILS, records.PICTURE)


def record_of(
    user: OldUser, heirs: Mapping[int, int], tracks: Numbers, kept_marks: Collection[int]
) -> Record:
    """`heirs` says which artists have joined others, and `tracks` has each listen's track."""
    record = Record(user.name).load(_READ, [None] * len(_READ))
    record.account = Account(user.number, erased_before=user.erased_at)
    _set_counts(record, user, heirs)
    chunks.replace(record, [], _log(user, heirs, tracks))
    if kept_marks:
        # Which listen a mark belongs to is not known, so it never expires.
        marks.replace(record, np.array([(m, marks.NO_SECOND) for m in kept_marks], marks.MARK))

    opinions: dict[int, int] = {}
    for artist, verdict in user.opinions.items():
        heir = heirs.get(artist, artist)
        opinions[heir] = user.opinions.get(heir, verdict)  # the word on the artist itself stands
    record[records.OPINIONS] = np.array(list(opinions.items()), records.OPINION).tobytes()
    record.details = Details(user.group, user.city, *(user.token or (None, 0.0)))
    if old := user.picture:
        record.picture = Picture(old.uploaded, old.described, old.descriptor, old.codes)
        record[records.THUMBNAIL], record[records.PIXELS] = old.thumbnail, old.pending_pixels
    return record


def _set_counts(record: Record, user: OldUser, heirs: Mapping[int, int]) -> None:
    plays = Counter[int]()
    for artist, count in user.plays.items():
        plays[heirs.get(artist, artist)] += count
    rows = [(artist, min(count, counts.MOST_PLAYS), 0) for artist, count in sorted(plays.items())]
    counts.set_counts(record, np.array(rows, counts.COUNT))
    record[TIES] = packed_ties(plays)

    latest: dict[int, Coverage] = {}
    for artist, coverage in sorted(user.totals.items(), key=lambda total: total[1]):
        latest[heirs.get(artist, artist)] = coverage
    totals = [(artist, *coverage) for artist, coverage in sorted(latest.items())]
    record[records.TOTALS] = np.array(totals, counts.TOTAL).tobytes()


def _log(user: OldUser, heirs: Mapping[int, int], tracks: Numbers) -> Log:
    log = np.zeros(len(user.history), ROW)
    log["artist"] = [heirs.get(artist, artist) for artist in user.history["artist"].tolist()]
    log["time"], log["track"] = user.history["time"], tracks
    log["seconds"], log["how"] = UNKNOWN_SECONDS, How.TRACK_NOT_KEPT
    return log
