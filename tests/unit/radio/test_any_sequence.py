"""Whatever players and operators do, no rule is broken that the catalogue can meet."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from firstspin.arrays import numbers
from firstspin.listen_log import NO_TRACK
from firstspin.models.evidence import Community, Evidence
from firstspin.models.tracks import Repertoire
from firstspin.radio.station import Station
from firstspin.tracks import TrackFlag
from tests.support.radio import Session, broken_rules, listed_tracks

ORDER = ["album", "artist", "running", "repeat"]
OFF_AIR = TrackFlag.WITHDRAWN | TrackFlag.UNPLAYABLE
any_number = st.integers(0, 1_000)


def gravity(broken):
    return max(map(ORDER.index, broken), default=-1)


class Radio(RuleBasedStateMachine):
    @initialize(
        sizes=st.lists(st.integers(0, 9), min_size=1, max_size=12).filter(sum),
        album_size=st.integers(0, 5),
        plays=st.sampled_from([0, 3, 500]),
    )
    def begin(self, sizes, album_size, plays):
        self.sizes, self.facts = sizes, listed_tracks(sizes, album_size)
        self.facts["flags"][::3] |= int(TrackFlag.EXPLICIT)
        community = Community(numbers(np.arange(len(sizes)) % 4 + 1), 10)
        own = numbers([0] if plays else [])
        evidence = Evidence(played=own, plays=own + plays, liked=own[: plays > 5])
        self.session = Session(Repertoire.of(self.facts), community, evidence=evidence)
        self.withdrawn = set()
        self.aired = []  # the tickets of the window, in order
        self.unreported = []
        self.requests = {}

    def described(self, artist, track):
        if track == NO_TRACK:
            return artist, None, 0
        return artist, track, self.facts["album"][track]

    def playable(self, explicit):
        own, barred = self.session.evidence, OFF_AIR | (0 if explicit else TrackFlag.EXPLICIT)
        tracks = [
            (artist, track)
            for track, (artist, _, _, flags) in enumerate(self.facts.tolist())
            if not flags & barred and track not in own.thumbs_down
        ]
        tracks += [(artist, NO_TRACK) for artist, size in enumerate(self.sizes) if not size]
        return [each for each in tracks if each[0] not in {*own.disliked, *self.withdrawn}]

    def check_new(self, tickets, n, explicit):
        playable = self.playable(explicit)
        assert len(tickets) == (n if playable else 0)
        for ticket in tickets:
            assert (ticket.artist, ticket.track) in playable
            before = [self.described(each.artist, each.track) for each in self.aired]
            broken = broken_rules(before, self.described(ticket.artist, ticket.track))
            assert list(ticket.relaxed) == broken
            least = min(gravity(broken_rules(before, self.described(*each))) for each in playable)
            assert gravity(broken) == least
            self.aired.append(ticket)
        self.unreported += tickets

    @rule(n=st.integers(1, 12), explicit=st.booleans())
    def ask(self, n, explicit):
        key, station = len(self.requests) + 1, Station(explicit=explicit)
        preview = self.session.next(n, station, remember=False)
        tickets = self.session.next(n, station, key)
        assert [(t.artist, t.track) for t in preview] == [(t.artist, t.track) for t in tickets]
        self.check_new(tickets, n, explicit)
        self.requests[key] = n, explicit, tickets

    @precondition(lambda self: self.requests)
    @rule(which=any_number)
    def retry(self, which):
        key = which % len(self.requests) + 1
        n, explicit, first = self.requests[key]
        if any(ticket not in self.unreported for ticket in first):
            return  # the answer has arrived, so no player would ask again
        again = self.session.next(n, Station(explicit=explicit), key)
        if first and all((t.artist, t.track) in self.playable(explicit) for t in first):
            assert again == first
        else:
            self.aired = [ticket for ticket in self.aired if ticket not in first]
            self.unreported = [ticket for ticket in self.unreported if ticket not in first]
            self.check_new(again, n, explicit)
            self.requests[key] = n, explicit, again

    @precondition(lambda self: self.unreported)
    @rule(which=any_number, skipped=st.booleans())
    def report(self, which, skipped):
        self.session.now += 20
        self.session.report(self.unreported.pop(which % len(self.unreported)), skipped)

    @rule(which=any_number, flag=st.sampled_from([TrackFlag.WITHDRAWN, TrackFlag.UNPLAYABLE]))
    def take_a_track_off_air_or_put_it_back(self, which, flag):
        self.facts["flags"][which % len(self.facts)] ^= int(flag)
        self.session.repertoire = Repertoire.of(self.facts)

    @rule(which=any_number)
    def withdraw_an_artist(self, which):
        self.withdrawn.add(which % len(self.sizes))
        withdrawn = dict.fromkeys(self.withdrawn, True)
        self.session.catalog = replace(self.session.catalog, withdrawn=withdrawn)

    @rule(which=any_number, field=st.sampled_from(["disliked", "thumbs_down"]))
    def turn_against(self, which, field):
        own, among = self.session.evidence, self.sizes if field == "disliked" else self.facts
        against = numbers(np.union1d(getattr(own, field), [which % len(among)]))
        self.session.evidence = replace(own, **{field: against})


TestRadio = Radio.TestCase
