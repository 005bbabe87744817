"""Rotation: how soon a track, an album or an artist may come round again."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from firstspin.listen_log import NO_TRACK, How, Log
from firstspin.radio.tickets import MOST_TICKETS, Rule, Ticket
from firstspin.tracks import TrackFacts

HOUR, DAY = 3_600, 86_400
NEVER = -MOST_TICKETS * 10  # the place of what has not been on air
LATEST_ROWS = 50  # of the log, which keep their place however old they are
CLOCK_SLACK = 60  # seconds by which a player's clock may be behind
SKIPPED_TRACK_REST = 7 * DAY
RADIO_TRACK_REST = DAY

Start = tuple[float, int, int, bool]  # time, artist, track, and whether it is in the window

_SKIPPED, _BY_RADIO = int(How.SKIPPED), int(How.BY_RADIO)


@dataclass(frozen=True, slots=True)
class Rules:
    window: float = 3 * HOUR  # no track comes twice in it
    per_artist: int = 4
    per_album: int = 3
    artist_gap: int = 1  # other tracks between two by one artist


def reports(tickets: Sequence[Ticket], log: Log) -> list[int | None]:
    """For each ticket, the row of the log that reports it, if any.

    A listen that came without its ticket is recognised by its track and time.
    """
    if not tickets:
        return []
    by_origin: dict[tuple[int, int], int] = {}
    unticketed: defaultdict[int, list[tuple[int, float, int]]] = defaultdict(list)
    first = max(len(log) - len(tickets) - LATEST_ROWS, 0)
    first = min(first, max(since(log, tickets[0].at - CLOCK_SLACK), len(log) - 2 * MOST_TICKETS))
    rows = log[first:][["time", "artist", "track", "origin", "how"]].tolist()
    for row, (time, artist, track, origin, how) in enumerate(rows, first):
        if how & _BY_RADIO:
            by_origin[origin, artist] = row
        else:
            unticketed[artist].append((row, time, track))

    found = [by_origin.pop((ticket.origin, ticket.artist), None) for ticket in tickets]
    for place, ticket in enumerate(tickets if unticketed else ()):
        for row, time, track in unticketed.get(ticket.artist, ()) if found[place] is None else ():
            in_time = ticket.at - CLOCK_SLACK <= time <= ticket.lapses_at
            if in_time and (ticket.track == track or NO_TRACK in (ticket.track, track)):
                unticketed[ticket.artist].remove((row, time, track))
                found[place] = row
                break
    return found


def since(log: Log, time: float) -> int:
    """The first row that is later than `time`."""
    return bisect_right(log["time"], time)


class Airplay:
    """What one listener has lately heard or been handed, in order. Each counts once."""

    def __init__(
        self, rules: Rules, tickets: Sequence[Ticket], log: Log, facts: TrackFacts, now: float
    ) -> None:
        self.rules = rules
        self.by_artist = Counter[int]()  # these two count the tracks in the window
        self.by_album = Counter[int]()
        self.track_places: dict[int, int] = {}  # the latest, of those in the window
        self.artist_places: dict[int, int] = {}
        self.length = 0
        self._albums = facts["album"]

        opens = now - rules.window
        first = max(min(since(log, opens), len(log) - LATEST_ROWS), len(log) - MOST_TICKETS, 0)
        rows = dict(enumerate(log[first:][["time", "artist", "track"]].tolist(), first))
        starts: list[Start] = []
        for ticket, row in zip(tickets, reports(tickets, log), strict=True):
            counts, track = ticket.lapses_at > now, ticket.track
            if row in rows:
                time, _, reported = rows.pop(row)
                counts, track = counts or time > opens, reported if track == NO_TRACK else track
            elif not counts:
                continue
            starts.append((ticket.at, ticket.artist, track, counts))
        starts += [(time, artist, track, time > opens) for time, artist, track in rows.values()]
        self._extend(sorted(starts, key=itemgetter(0)))

    def add(self, artist: int, track: int) -> None:
        self._extend([(0, artist, track, True)])

    def _extend(self, starts: Sequence[Start]) -> None:
        artists, tracks = [], []
        for place, (_, artist, track, counts) in enumerate(starts, self.length):
            self.artist_places[artist] = place
            if counts:
                artists.append(artist)
                if track != NO_TRACK:
                    self.track_places[track] = place
                    tracks.append(track)
        self.length += len(starts)
        self.by_artist.update(artists)
        self.by_album.update(filter(None, self._albums[tracks].tolist()))

    def tracks_since(self, artist: int) -> int:
        """How many other tracks have come since the artist's last."""
        return self.length - 1 - self.artist_places.get(artist, NEVER)

    def is_artist_full(self, artist: int) -> bool:
        return self.by_artist[artist] >= self.rules.per_artist

    def is_album_full(self, track: int) -> bool:
        return track != NO_TRACK and self.by_album[int(self._albums[track])] >= self.rules.per_album

    def broken_by(self, artist: int, track: int) -> tuple[Rule, ...]:
        """The rules that this would break if it came next."""
        broken: dict[Rule, bool] = {
            "album": self.is_album_full(track),
            "artist": self.is_artist_full(artist),
            "running": self.tracks_since(artist) < self.rules.artist_gap,
            "repeat": track in self.track_places,
        }
        return tuple(rule for rule, is_broken in broken.items() if is_broken)


def resting_tracks(log: Log, now: float) -> set[int]:
    """Tracks that no rule bars, but that wait as long as there are others."""
    rows = log[max(since(log, now - SKIPPED_TRACK_REST), len(log) - 2 * MOST_TICKETS) :]
    aired = (rows["how"] & _BY_RADIO != 0) & (rows["time"] > now - RADIO_TRACK_REST)
    resting = rows["track"][aired | (rows["how"] & _SKIPPED != 0)]
    return set(np.concatenate([resting, log["track"][-LATEST_ROWS:]]).tolist()) - {NO_TRACK}
