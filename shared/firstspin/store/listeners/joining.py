"""The rules by which two records become the one that all their events would have made."""

from collections import Counter

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from firstspin.arrays import Numbers
from firstspin.listen_log import NO_TRACK, How, Log
from firstspin.store.listeners import chunks, counts, marks, records, repeats
from firstspin.store.listeners.news import News
from firstspin.store.listeners.records import OPINION, OPINIONS, THUMB, THUMBS, TOTALS, Record

NO_TOTAL = (-1, None)  # it covers no second, and belongs to no snapshot


def names_in(record: Record) -> tuple[Numbers, Numbers]:
    """The artists and the tracks that a whole record refers to."""
    log, thumbs = chunks.whole_log(record), np.frombuffer(record[THUMBS], THUMB)
    tables = (log, counts.counts_of(record), _totals(record), _opinions(record))
    tracks = np.union1d(log["track"], thumbs["track"])
    return np.unique(np.concatenate([t["artist"] for t in tables])), tracks[tracks != NO_TRACK]


def join(record: Record, visitor: Record, news: News, like_after: int) -> None:
    """Both must have been read whole. Where they disagree, the later word stands."""
    liked_before = set(counts.liked_in(counts.counts_of(record), like_after).tolist())
    own_log, other_log = chunks.whole_log(record), chunks.whole_log(visitor)
    is_new = _join_marks(record, visitor, other_log)
    added = repeats.find_repeats(own_log, other_log, is_new) if len(other_log) else other_log
    log = chunks.joined([own_log, added])
    _join_counts(record, own_log, visitor, other_log, log)
    chunks.replace(record, chunks.fields_of(chunks.chunks_of(record)), log)
    _join_tastes(record, visitor)
    _join_picture(record, visitor, news)
    _join_details(record, visitor, news)

    liked = counts.liked_in(counts.counts_of(record), like_after)
    liked_after = set(liked.tolist())
    news.likes_changed(
        record, liked, sorted(liked_after - liked_before), sorted(liked_before - liked_after)
    )
    own, other = record.own, visitor.own
    own.active_at = max(own.active_at, other.active_at)
    own.expired_before = max(own.expired_before, other.expired_before)


def _join_marks(record: Record, visitor: Record, other_log: Log) -> NDArray[np.bool_]:
    """Which of the visitor's rows have no mark that the user has too."""
    own, other = marks.all_marks(record), marks.all_marks(visitor)
    is_known = np.isin(other["mark"], own["mark"])
    marks.replace(record, np.concatenate([own, other[~is_known]]))
    # A row holds its mark's second and low bits, which is how it is found.
    known = Counter((mark & 0xFFFF, second) for mark, second in other[is_known].tolist())
    is_new = np.ones(len(other_log), np.bool_)
    for at in np.flatnonzero(other_log["how"] & How.OWN_IDENTITY).tolist() if known else ():
        if known[row := (int(other_log["origin"][at]), int(other_log["time"][at]))]:
            known[row] -= 1
            is_new[at] = False
    return is_new


def _join_counts(record: Record, own_log: Log, visitor: Record, other_log: Log, log: Log) -> None:
    """A count is a base, from its total and from expired listens, plus the later plays."""
    totals: dict[int, tuple[int, int | None]] = {}
    bases, by_radio = Counter[int](), Counter[int]()
    for each, its_log in (record, own_log), (visitor, other_log):
        its_totals = {
            artist: (until, snapshot) for artist, until, snapshot in _totals(each).tolist()
        }
        its_bases, held = Counter[int](), counts.counts_of(each).tolist()
        its_bases.update({artist: plays for artist, plays, _ in held})
        its_bases.subtract(_plays_since(its_totals, its_log))
        by_radio.update({artist: plays for artist, _, plays in held})
        for artist in its_bases.keys() | its_totals.keys():
            total, standing = its_totals.get(artist, NO_TOTAL), totals.get(artist, NO_TOTAL)
            if total == standing:
                bases[artist] += its_bases[artist]
            elif total[0] >= standing[0]:
                totals[artist], bases[artist] = total, its_bases[artist]
    bases.update(_plays_since(totals, log))
    joined = [
        (artist, min(plays, counts.MOST_PLAYS), min(by_radio[artist], plays, 0xFFFF))
        for artist, plays in sorted((+bases).items())
    ]
    counts.set_counts(record, np.array(joined, counts.COUNT))
    rows = [(artist, *total) for artist, total in sorted(totals.items())]
    record[TOTALS] = np.array(rows, counts.TOTAL).tobytes()


def _plays_since(totals: dict[int, tuple[int, int | None]], log: Log) -> Counter[int]:
    plays = log[log["how"] & How.SKIPPED == 0]
    timed = zip(plays["artist"].tolist(), plays["time"].astype(int).tolist(), strict=True)
    return Counter(artist for artist, second in timed if second > totals.get(artist, NO_TOTAL)[0])


def _join_tastes(record: Record, visitor: Record) -> None:
    opinions = dict(_opinions(record).tolist()) | dict(_opinions(visitor).tolist())
    record[OPINIONS] = np.array(list(opinions.items()), OPINION).tobytes()
    thumbs = np.frombuffer(record[THUMBS] + visitor[THUMBS], THUMB)
    latest = {thumb[0]: thumb for thumb in sorted(thumbs.tolist(), key=lambda thumb: thumb[2])}
    record[THUMBS] = np.array(sorted(latest.values()), THUMB).tobytes()


def _join_picture(record: Record, visitor: Record, news: News) -> None:
    if visitor.picture.uploaded > (before := record.picture).uploaded:
        for field in records.PICTURE, records.THUMBNAIL, records.PIXELS:
            record[field] = visitor[field]
        record[records.NEIGHBORHOOD] = b""
        news.picture_changed(record, before)


def _join_details(record: Record, visitor: Record, news: News) -> None:
    """The visitor's token ends, since it would let a stranger's scrobbler into the account."""
    before, other = record.details, visitor.details
    record.details = replace(
        before,
        group=before.group or other.group,
        city=before.city or other.city,
        absorbed=[*before.absorbed, *other.absorbed, visitor.own.number],
    )
    news.details_changed(record, before)


def _totals(record: Record) -> counts.Totals:
    return np.frombuffer(record[TOTALS], counts.TOTAL)


def _opinions(record: Record) -> NDArray[np.void]:
    return np.frombuffer(record[OPINIONS], OPINION)
