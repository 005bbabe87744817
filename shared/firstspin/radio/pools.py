"""The artists that each kind of slot draws on, for one listener and one station."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from firstspin.arrays import Numbers, Scores
from firstspin.catalog import Catalog, Mask, mask
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.evidence import Community, Evidence
from firstspin.models.tracks.repertoire import OFF_AIR, Repertoire
from firstspin.radio.mix import Slot
from firstspin.radio.station import Station
from firstspin.radio.steering import CHOSEN_STANDING, Standings, in_niche, played_by_choice, steered
from firstspin.tracks import TrackFlag

NEAR_SEEDS = 0.25  # of the best score; a listener's artist needs it to play on a seeded station
NO_TRACK_WEIGHT = 0.5  # of an artist of whom no track is known, beside one who has tracks


@dataclass(frozen=True, eq=False)
class Pools:
    """Every array has an entry for each artist. A pool is worked out when it is first wanted."""

    station: Station
    evidence: Evidence
    model_scores: Scores  # for the station's taste
    hybrid: Hybrid | None  # None for a listener who gets the chart, which no skip steers
    community: Community
    welcome: Mask  # servable, and not disliked
    catalog: Catalog
    repertoire: Repertoire
    now: float

    @property
    def fans(self) -> Numbers:
        return self.community.fans

    @property
    def is_personal(self) -> bool:
        """Whether the listener's own taste decides, and neither seeds nor the chart."""
        return self.hybrid is not None and not len(self.station.seeds)

    @cached_property
    def standings(self) -> Standings:
        return Standings.of(self.evidence, len(self.fans), self.now)

    @cached_property
    def scores(self) -> Scores:
        scores, evidence = self.model_scores, self.evidence
        if self.hybrid is None:
            return scores
        if len(self.station.seeds):
            return in_niche(scores, self.fans, beyond=0)
        scores = steered(scores, self.hybrid, evidence, self.community, self.standings)
        if len(evidence.picked):
            chosen = np.concatenate([evidence.picked, played_by_choice(evidence)])
            return in_niche(scores, self.fans, beyond=int(self.fans[chosen].max()))
        return scores

    @cached_property
    def allowed(self) -> Mask:
        """Those who may play at all. Nothing relaxes this."""
        artists, station = len(self.scores), self.station
        if station.listed:
            allowed = self._has_tracks & self.catalogued
        else:
            # A name that one other listener once reported is no artist to put on air.
            allowed = (self.scores > 0) | (self.fans > 0) | self._own
            allowed |= self.catalog.servable(artists, listed_only=True)
            allowed = allowed & ~self.catalogued | self._has_tracks
        allowed &= self.welcome
        if len(station.excluded):
            allowed &= ~mask(artists, station.excluded)
        if station.tags:
            allowed &= self.catalog.tagged(artists, station.tags)
        return allowed

    @cached_property
    def catalogued(self) -> Mask:
        """Those with tracks in the catalogue. For the others, the player may be left to choose."""
        return self.repertoire.catalogued(len(self.scores))

    @cached_property
    def merit(self) -> Scores:
        """From 0 to 1/2, so that it counts for less than one play does in `fondness`."""
        merit = self.scores / np.float32(2 * self.scores.max(initial=1e-20))
        merit[~self._has_tracks] *= NO_TRACK_WEIGHT
        return np.asarray(merit)

    @cached_property
    def fondness(self) -> Scores:
        """For familiar artists: their standing, and then their merit."""
        fondness = self.standings.net + self.merit
        fondness[self.station.seeds] = CHOSEN_STANDING + 1
        return fondness

    @cached_property
    def familiar(self) -> Mask:
        familiar, seeds = self._own & self.allowed, self.station.seeds
        if len(seeds):
            is_near = self.scores > NEAR_SEEDS * self.scores.max()
            familiar &= is_near | mask(len(familiar), seeds)
        return familiar

    @cached_property
    def new(self) -> Mask:
        return self.allowed & ~self._own

    @cached_property
    def long_tail(self) -> Mask:
        return self.new & self.community.long_tail

    @cached_property
    def local(self) -> Mask:
        return self.allowed & self.catalog.local(len(self.fans), self.station.city or "", self.now)

    def may_play(self, tracks: Numbers) -> Mask:
        """Which of these tracks may play, if their artists may. Nothing relaxes this either."""
        flags, station = self.repertoire.facts["flags"][tracks], self.station
        barred = OFF_AIR if station.explicit else OFF_AIR | int(TrackFlag.EXPLICIT)
        allowed: Mask = flags & barred == 0
        if station.listed:
            allowed &= flags & int(TrackFlag.LISTED) != 0
        if len(self.evidence.thumbs_down):
            allowed &= ~np.isin(tracks, self.evidence.thumbs_down)
        return allowed

    def of(self, slot: Slot) -> Mask:
        pool: Mask = getattr(self, slot.replace("-", "_"))
        return pool

    @cached_property
    def _own(self) -> Mask:
        evidence = self.evidence
        played = evidence.played[evidence.plays > 0] if self.hybrid else evidence.liked
        own = np.concatenate([played, evidence.liked, evidence.picked, self.station.seeds])
        return mask(len(self.scores), own)

    @cached_property
    def _has_tracks(self) -> Mask:
        return self.repertoire.has_tracks(len(self.scores))
