"""Tells the community of the likes that a batch has changed, and the services of what was live."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from firstspin.arrays import Numbers
from firstspin.events import OnAir, PreferencesChanged
from firstspin.listen_log import How
from firstspin.listens import Listen
from firstspin.store.listeners import counts
from firstspin.store.listeners.editing import Edit
from firstspin.store.listeners.posting import Posting
from firstspin.store.listeners.records import Record
from firstspin.store.transport.topics import Outgoing

Announce = Callable[[PreferencesChanged], Outgoing]


class Telling:
    """Make it before the reports are posted, and `tell` afterwards. Each bucket gets one event."""

    def __init__(
        self, edit: Edit, posting: Posting, slices: Mapping[Record, slice], like_after: int
    ) -> None:
        self._edit, self._posting, self._slices = edit, posting, slices
        self._like_after = like_after
        self._rows, self._is_live = posting.columns.rows, posting.columns.is_live
        self._records = list(slices)
        self._starts = np.array([own.start for own in slices.values()])
        self._events = defaultdict[str, PreferencesChanged](PreferencesChanged)
        # Only a total can take a like away, or make one without a play that shows it.
        self._liked_before = {
            record: set(self._liked(record).tolist())
            for record, own in slices.items()
            if not posting.has_only_listens(own)
        }

    def tell(self, announce: Announce) -> None:
        self._tell_of_likes()
        if self._is_live.any():
            self._tell_of_plays()
            self._tell_of_tickets()
        new_reports = np.add.reduceat(self._posting.is_new, self._starts, dtype=int).tolist()
        for record, count in zip(self._records, new_reports, strict=True):
            self._edit.news(record).reported(count)
        for bucket, news in self._edit.news_by_bucket.items():
            if bucket in self._events or news.concerns_index:  # an event also wakes the index
                news.emit(announce(self._events[bucket]))

    def _tell_of_likes(self) -> None:
        gained = defaultdict[Record, list[int]](list)
        for record, artist, _ in self._where(self._posting.plays == self._like_after + 1):
            gained[record].append(artist)
        for record in dict.fromkeys([*gained, *self._liked_before]):
            liked, new, lost = self._liked(record), gained[record], []
            if (before := self._liked_before.get(record)) is not None:
                after = set(liked.tolist())
                new, lost = sorted(after - before), sorted(before - after)
            self._edit.news(record).likes_changed(record, liked, new, lost)
            if (new or lost) and self._is_live[self._slices[record]].any():
                self._events[record.bucket].likes_changed.append(record.own.number)

    def _tell_of_plays(self) -> None:
        plays, events = np.where(self._is_live, self._posting.plays, 0), self._events
        played = np.add.reduceat(plays > 0, self._starts, dtype=int).tolist()
        seconds = np.where(plays > 0, np.floor(self._rows["time"]), 0)
        latest = np.maximum.reduceat(seconds, self._starts).tolist()
        for record, count, last in zip(self._records, played, latest, strict=True):
            if count:
                event = events[record.bucket]
                event.listens += count
                event.latest = max(event.latest or 0, last)
                event.active.append(record.own.number)
        for record, artist, second in self._where(plays == 1):
            events[record.bucket].first_plays.append((record.own.number, artist, second))
        for record, artist, second in self._where(plays == self._like_after + 1):
            events[record.bucket].likes.append((record.own.number, artist, second))

    def _tell_of_tickets(self) -> None:
        posting, how = self._posting, self._rows["how"]
        for at in np.flatnonzero(posting.is_new & self._is_live & (how & How.BY_RADIO > 0)):
            record = self._records[np.searchsorted(self._starts, at, "right") - 1]
            listen = posting.reports.reports[posting.places[at]]
            assert isinstance(listen, Listen)
            time, is_skip = float(self._rows["time"][at]), bool(how[at] & How.SKIPPED)
            played = OnAir(record.own.number, time, is_skip, listen.ticket or "")
            self._events[record.bucket].on_air.append(played)

    def _where(self, is_chosen: NDArray[np.bool_]) -> Iterator[tuple[Record, int, int]]:
        """The record, the artist and the second of each chosen row."""
        places = np.flatnonzero(is_chosen)
        owners = (np.searchsorted(self._starts, places, "right") - 1).tolist()
        artists, seconds = self._rows["artist"][places], self._rows["time"][places].astype(int)
        records = map(self._records.__getitem__, owners)
        return zip(records, artists.tolist(), seconds.tolist(), strict=True)

    def _liked(self, record: Record) -> Numbers:
        return counts.liked_in(counts.counts_of(record), self._like_after)
