"""Chooses the next tracks: the best of the kind that is due, under the rotation rules."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from firstspin.arrays import Numbers, Scores, numbers
from firstspin.listen_log import NO_TRACK, How
from firstspin.models.ranking import top
from firstspin.models.tracks import Wanted
from firstspin.radio.last_resort import LastResort
from firstspin.radio.mix import CYCLE, Mix, Slot
from firstspin.radio.pools import Pools
from firstspin.radio.rotation import Airplay, Rules, resting_tracks, since
from firstspin.radio.steering import is_newcomer
from firstspin.radio.tickets import Rule, Ticket

COMFORTABLE_GAP = 3  # other tracks between two by one artist, where there are enough artists
RANKER_GAP = 8  # the same for the ranker's tracks, since it expects more of whoever just played
WEAR = 0.75  # comes off an artist's merit for each of their tracks in the window
FIRST_LOOK = 8  # artists
FIRST_PLAYS = ("new", "long-tail")  # the slots for artists who are not in the window


class Choice(NamedTuple):
    artist: int
    track: int  # NO_TRACK leaves it to the player
    slot: Slot
    relaxed: tuple[Rule, ...] = ()


class Scheduler:
    """For one request. Ask the ranker for what is `wanted`, and give its tracks to `choose`.

    Each slot takes the ranker's best track of its kind. For a newcomer, whose log gives the ranker
    little to go by, it takes the best artist, and the ranker says which of their tracks.
    """

    def __init__(self, pools: Pools, rules: Rules, tickets: Sequence[Ticket], seed: int) -> None:
        log, now = pools.evidence.log, pools.now
        self._pools, self._seed = pools, seed
        self._ranker_leads = pools.is_personal and not is_newcomer(pools.evidence)
        self._airplay = airplay = Airplay(rules, tickets, log, pools.repertoire.facts, now)
        self._resting = resting_tracks(log, now)
        self._gap = max(rules.artist_gap, COMFORTABLE_GAP)
        self._mix = _mix_so_far(pools, tickets)
        self._ranked: list[tuple[int, int]] = []
        # These have nothing more to offer in this request, unless a rule is relaxed.
        self._spent = set(pools.standings.shunned.tolist())
        self._spent.update(filter(airplay.is_artist_full, airplay.by_artist))

    @property
    def unfilled(self) -> list[Slot]:
        """The kinds of slot that have a share, and no artist."""
        return [slot for slot in self._mix.slots if not self._pools.of(slot).any()]

    @property
    def needs_ranker(self) -> bool:
        """Until a newcomer chooses or rates a track, an artist's most played one will do."""
        own = self._pools.evidence
        if self._ranker_leads or self._pools.hybrid is None:
            return self._ranker_leads
        return bool(len(own.thumbs_up) or not (own.log["how"] & int(How.BY_RADIO)).all())

    def wanted(self, n: int) -> Wanted:
        slots = self._slots()[:1] if n == 1 else self._mix.slots
        if self._ranker_leads:  # it offers familiar and new artists unasked
            slots = [slot for slot in slots if slot in ("long-tail", "local")]
        likely = [artist for slot in slots for artist in islice(self._artists_for(slot), n)]
        return Wanted(
            n=n,
            artists=self._pools.allowed,
            featured=numbers(likely),
            without=numbers(list(self._airplay.track_places)),
            explicit=self._pools.station.explicit,
            rest=self._airplay.rules.window,
        )

    def choose(self, ranked: Numbers, n: int) -> list[Choice]:
        """Fewer than `n` only if nothing at all may be played."""
        artists = self._pools.repertoire.facts["artist"][ranked]
        is_allowed = self._pools.allowed[artists]
        self._ranked = list(
            zip(artists[is_allowed].tolist(), ranked[is_allowed].tolist(), strict=True)
        )
        choices: list[Choice] = []
        while len(choices) < n and (choice := self._in_the_mix() or self._whatever_is_left()):
            choices.append(choice)
            self._airplay.add(choice.artist, choice.track)
            self._mix.serve(choice.slot)
        return choices

    def _in_the_mix(self) -> Choice | None:
        for slot in self._slots():
            pool, tracks_since = self._pools.of(slot), self._airplay.tracks_since
            for artist, track in self._ranked if self._ranker_leads else ():
                is_apart = pool[artist] and tracks_since(artist) >= RANKER_GAP
                if is_apart and self._is_ready(artist, slot) and self._is_fresh(track):
                    return Choice(artist, track, slot)
            for artist in self._artists_for(slot):
                if (best := self._best_track(artist)) is not None:
                    return Choice(artist, best, slot)
                self._spent.add(artist)
        return None

    def _slots(self) -> list[Slot]:
        """In the order in which to try them. If none that is due has a track, a new one plays."""
        slots: list[Slot] = [*self._mix.due(), "new"]
        seeds = self._pools.station.seeds.tolist()
        if seeds and "familiar" in self._mix.slots and not self._airplay.by_artist.keys() & seeds:
            slots.insert(0, "familiar")  # a station opens with its seed
        return list(dict.fromkeys(slots))

    def _whatever_is_left(self) -> Choice | None:
        if (found := self._last_resort.best(self._airplay)) is None:
            return None
        artist, track = found
        pools = self._pools
        is_local = "local" in self._mix.due() and pools.local[artist]
        slot: Slot = "local" if is_local else "new" if pools.new[artist] else "familiar"
        return Choice(artist, track, slot, self._airplay.broken_by(artist, track))

    def _artists_for(self, slot: Slot) -> Iterator[int]:
        """Those who could play now, best first."""
        pool, merit = self._pools.of(slot), self._merit_for(slot)
        seen, wanted = 0, FIRST_LOOK + len(self._airplay.artist_places)
        while len(best := top(merit, self._tie_breakers, wanted, pool)) > seen:
            yield from (artist for artist in best[seen:].tolist() if self._is_ready(artist, slot))
            if len(best) < wanted:
                return
            seen, wanted = len(best), wanted * FIRST_LOOK

    def _merit_for(self, slot: Slot) -> Scores:
        if slot in FIRST_PLAYS:
            return self._pools.merit
        merit = (self._pools.fondness if slot == "familiar" else self._pools.merit).copy()
        aired = self._airplay.by_artist
        merit[list(aired)] -= np.multiply(WEAR, list(aired.values()))
        return merit

    def _is_ready(self, artist: int, slot: Slot) -> bool:
        airplay = self._airplay
        if artist in self._spent or airplay.tracks_since(artist) < self._gap:
            return False
        if slot in FIRST_PLAYS:
            return artist not in airplay.by_artist
        return not airplay.is_artist_full(artist)

    def _best_track(self, artist: int) -> int | None:
        known = self._pools.repertoire.tracks_of(artist)
        for track in chain(
            (track for own, track in self._ranked if own == artist), map(int, known)
        ):
            if self._is_fresh(track):
                return track
        return None if self._pools.catalogued[artist] else NO_TRACK

    def _is_fresh(self, track: int) -> bool:
        airplay = self._airplay
        if track in self._resting or track in airplay.track_places or airplay.is_album_full(track):
            return False
        return bool(self._pools.may_play(numbers([track]))[0])

    @cached_property
    def _tie_breakers(self) -> Numbers:
        """In a random order, so that a catalogue with no listening does not play from A to Z."""
        odd = np.uint32((2 * self._seed + 1) * 2_654_435_761 % 2**32)
        return (np.arange(1, len(self._pools.fans) + 1, dtype=np.uint32) * odd >> 1).view(np.int32)

    @cached_property
    def _last_resort(self) -> LastResort:
        ranked = numbers([track for _, track in self._ranked])
        return LastResort(self._pools, ranked, self._resting, self._gap)


def _mix_so_far(pools: Pools, tickets: Sequence[Ticket]) -> Mix:
    """What has been played without a ticket moves the mix on too, for players that use none."""
    evidence, served = pools.evidence, [each for each in tickets if each.lapses_at > pools.now]
    mix = Mix(pools.station.mix.by_slot(), (ticket.slot for ticket in served[-CYCLE:]))
    if served:
        later = evidence.log["how"][since(evidence.log, served[-1].at) :]
        mix.pass_by(int(np.count_nonzero(later & int(How.BY_RADIO) == 0)))
    else:
        skips = np.count_nonzero(evidence.log["how"] & int(How.SKIPPED))
        mix.pass_by(int(evidence.plays.sum() + skips))
    return mix
