"""The radio's rules without a store, and the rotation rules written the obvious way."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from firstspin.arrays import numbers
from firstspin.catalog import Catalog
from firstspin.listen_log import ROW, How
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.evidence import Community, Evidence
from firstspin.models.tracks import Repertoire, TrackRanker
from firstspin.radio.handing_out import issue, retried
from firstspin.radio.pools import Pools
from firstspin.radio.rotation import Rules
from firstspin.radio.scheduler import Scheduler
from firstspin.radio.station import Station
from firstspin.tracks import FACT, TrackFlag


def listed_tracks(sizes, album_size=0):
    """The facts of so many tracks for each artist. With no album size, albums are unknown."""
    facts = np.zeros(sum(sizes), FACT)
    facts["artist"], facts["flags"] = np.repeat(np.arange(len(sizes)), sizes), TrackFlag.LISTED
    if album_size:
        place = np.concatenate([np.arange(size) for size in sizes])
        facts["album"] = 1 + 1_000 * facts["artist"] + place // album_size
    return facts


@dataclass
class Session:
    """One listener on a radio, with a clock that the test moves."""

    repertoire: Repertoire
    community: Community
    hybrid: Hybrid = field(default_factory=Hybrid)
    catalog: Catalog = field(default_factory=Catalog)
    evidence: Evidence = field(default_factory=Evidence)
    rules: Rules = field(default_factory=Rules)
    now: float = 1e9
    tickets: list = field(default_factory=list)

    def next(self, n=1, station=None, request=0, remember=True):
        station = station or Station()
        scores = self.hybrid.scores(station.taste_of(self.evidence), self.community)
        welcome = self.catalog.servable(len(scores), listed_only=False)
        welcome[self.evidence.disliked] = False
        known = self.hybrid, self.community, welcome, self.catalog, self.repertoire, self.now
        pools = Pools(station, self.evidence, scores, *known)
        given, tickets = retried(self.tickets, request, pools)
        if given:
            return given
        scheduler = Scheduler(pools, self.rules, tickets, seed=1)
        ranked = numbers()
        if scheduler.needs_ranker:
            known = self.evidence, pools.scores, self.repertoire, self.now
            ranked = TrackRanker().rank(*known, scheduler.wanted(n)).tracks
        choices = scheduler.choose(ranked, n)
        labels = {"after": tickets, "source": "hybrid", "control": False, "request": request}
        given = issue(choices, [""] * len(choices), pools, self.rules, **labels)
        if remember:
            self.tickets = tickets + given
        return given

    def report(self, ticket, skipped=False, with_ticket=True):
        row = np.zeros(1, ROW)
        row["time"], row["artist"], row["track"] = self.now, ticket.artist, ticket.track
        row["origin"] = ticket.origin * with_ticket
        row["how"] = How.SKIPPED * skipped | How.BY_RADIO * with_ticket
        own = self.evidence
        plays = Counter(dict(zip(own.played.tolist(), own.plays.tolist(), strict=True)))
        by_radio = Counter(dict(zip(own.played.tolist(), own.radio_plays.tolist(), strict=False)))
        if not skipped:
            plays[ticket.artist] += 1
            by_radio[ticket.artist] += with_ticket
        played = sorted(plays)
        self.evidence = replace(
            own,
            played=numbers(played),
            plays=numbers([plays[artist] for artist in played]),
            radio_plays=numbers([by_radio[artist] for artist in played]),
            liked=numbers([artist for artist in played if plays[artist] > 5]),
            log=np.concatenate([own.log, row]),
        )

    def listen(self, tracks, skips=lambda ticket: False, station=None, seconds=0):
        """As a player does, with one track prefetched. Gives each ticket, and if it was skipped."""
        heard, [playing] = [], self.next(station=station)
        for _ in range(tracks):
            [following] = self.next(station=station)
            self.now += seconds
            heard.append((playing, skips(playing)))
            self.report(*heard[-1])
            playing = following
        return heard


def broken_rules(before, track, per_artist=4, per_album=3):
    """For tracks as (artist, title, album), all in one window."""
    artist, title, album = track
    broken = {
        "album": album and sum(each[2] == album for each in before) >= per_album,
        "artist": sum(each[0] == artist for each in before) >= per_artist,
        "running": before and before[-1][0] == artist,
        "repeat": title is not None and any(each[:2] == (artist, title) for each in before),
    }
    return [rule for rule, is_broken in broken.items() if is_broken]
