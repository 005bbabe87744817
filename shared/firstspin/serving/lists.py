"""One listener's list: gather the evidence, score, filter, reserve places, explain."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import msgspec
import numpy as np

from firstspin.arrays import NO_ROWS, Numbers, Scores, numbers
from firstspin.catalog import Catalog, Mask
from firstspin.events import Item, Recommendations, RecommendationsServed, Source
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.artists.long_tail import TAIL, reserve, thirds
from firstspin.models.evidence import Evidence
from firstspin.models.pictures.neighbors import votes
from firstspin.models.protocol import Model
from firstspin.models.ranking import among, top
from firstspin.models.served import ModelName, ServedModel
from firstspin.models.tracks import Repertoire, TrackRanker
from firstspin.preferences import mark
from firstspin.service import Context
from firstspin.serving import reasons
from firstspin.serving.live_model import LiveModel
from firstspin.serving.neighborhoods import NeighborFinder, needs_refresh
from firstspin.serving.repertoires import Repertoires
from firstspin.store.catalog.entries import CatalogStore
from firstspin.store.listeners.reading import Listener, Listeners

__all__ = ["Listing", "ModelName", "Options", "Scoring", "Serving"]


class Options(msgspec.Struct, frozen=True):
    n: int = 20
    offset: int = 0
    model: ModelName | None = None  # None is the operator's choice
    exclude: Sequence[int] = ()
    tags: Sequence[str] = ()
    city: str | None = None
    local_share: float = 1.0
    discovery: float | None = None

    @property
    def is_plain(self) -> bool:
        """Whether this is the list that the monitor should judge."""
        return not (self.offset or self.model or self.exclude or self.tags or self.city)


class Scoring(msgspec.Struct, frozen=True):
    """How well every artist suits a listener, and what that rests on."""

    listener: Listener
    evidence: Evidence
    model: ModelName
    served: ServedModel
    model_version: int | None
    source: Source
    control: bool
    scores: Scores
    catalog: Catalog
    welcome: Mask  # servable, and not disliked

    @property
    def scorer(self) -> Model:
        return self.served.named(self.model)

    @property
    def hybrid(self) -> Hybrid:
        """For what only it can tell: similar artists, and kinds of listener."""
        return self.served.artists

    @property
    def ranker(self) -> TrackRanker:
        return self.served.tracks

    @property
    def uses_picture(self) -> bool:
        if self.source != "hybrid":
            return self.source == "picture"
        return self.scorer.uses_picture(self.evidence, self.listener.situation.community)

    @property
    def fans(self) -> Numbers:
        return self.listener.situation.community.fans

    @property
    def favourites(self) -> Numbers:
        own = np.union1d(self.evidence.liked, self.evidence.picked)
        return own[self.welcome[own]]


class Listing(msgspec.Struct, frozen=True):
    scoring: Scoring
    artists: Numbers
    allowed: Mask
    local: Mask | None = None
    city: str | None = None

    def chart(self) -> Numbers:
        """What the chart would have given instead."""
        fans = self.scoring.fans
        chart = top(fans, fans, len(self.artists), self.allowed)
        return chart[fans[chart] > 0]

    def served(self, user: str, at: float) -> RecommendationsServed:
        scoring, artists, chart = self.scoring, self.artists.tolist(), self.chart().tolist()
        own = scoring.listener.evidence
        return RecommendationsServed(
            user=user,
            number=scoring.listener.number,
            at=at,
            source=scoring.source,
            control=scoring.control,
            likes=len(own.liked),
            artists=artists,
            chart=chart,
            played=among(own.played, numbers(artists + chart)).tolist(),
        )


class Serving:
    def __init__(self, context: Context) -> None:
        self.listeners = Listeners(context.database)
        self.catalogs = CatalogStore(context.database)
        self.neighbors = NeighborFinder(context.mailbox)
        self.model = LiveModel(context)
        self._repertoires = Repertoires(self.catalogs.tracks)
        self._settings = context.settings
        self._clock = context.clock

    async def listener(
        self,
        user: str | int,
        model: ModelName | None = None,
        known_stamp: object = None,
        for_tracks: bool = False,
    ) -> Listener:
        """What the model needs of a user, with a neighborhood that is fresh if it can be.

        Raises UnchangedError if that would have the known stamp again.
        """
        with_picture = (model or self._settings.model) == "picture-neighbors"
        listener = await self.listeners.read(user, with_picture, known_stamp, for_tracks)
        if needs_refresh(listener, self._clock()) and await self.neighbors.refresh(listener):
            return await self.listeners.read(user, with_picture, for_tracks=for_tracks)
        return listener

    async def recommend(self, user: str | None, listener: Listener, options: Options) -> Listing:
        return self.choose(await self.score(user, listener, options.model), options)

    async def score(
        self, user: str | None, listener: Listener, model: ModelName | None = None
    ) -> Scoring:
        situation, evidence = listener.situation, listener.evidence
        community, settings = situation.community, self._settings
        served, version = self.model.served, self.model.version
        control = model is None and self._is_control(user)
        model = "popular" if control or situation.mode == "chart" else model or settings.model
        if situation.mode == "no-pictures":
            evidence = replace(evidence, picture=None, neighbor_likes=NO_ROWS)

        scorer = served.named(model)
        source: Source = "popular"
        if scorer.uses_taste(evidence):
            source = "hybrid"
            if scorer.wants_peers(evidence):
                evidence = replace(evidence, peer_likes=await self.listeners.peers(listener))
        elif scorer.uses_picture(evidence, community):
            source = "picture"
        scores = scorer.scores(evidence, community)

        catalog = await self.catalogs.at(situation.catalog_version)
        welcome = catalog.servable(len(scores), settings.playable_only)
        welcome[evidence.disliked] = False
        return Scoring(
            listener, evidence, model, served, version, source, control, scores, catalog, welcome
        )

    async def repertoire(self, scoring: Scoring) -> Repertoire:
        return await self._repertoires.current(scoring.ranker, scoring.catalog.version)

    async def similar(self, artist: int, n: int) -> list[Item]:
        stranger = await self.listeners.stranger()
        fan = replace(stranger, evidence=Evidence(picked=numbers([artist])))
        scoring = await self.score(None, fan, "hybrid")
        community = fan.situation.community
        scores = scoring.hybrid.similar(artist, community, scoring.evidence.peer_likes)
        best = top(scores, community.fans, n, scoring.welcome & (scores > 0)).tolist()
        names = await self.listeners.artist_names.of([artist, *best])
        reason = f"Similar to {names[artist].name}"
        return [
            Item(names[each].name, round(float(scores[each]), 6), reason, names[each].operator_id)
            for each in best
        ]

    def choose(self, scoring: Scoring, options: Options) -> Listing:
        scores, fans, catalog = scoring.scores, scoring.fans, scoring.catalog
        allowed = scoring.welcome.copy()
        allowed[scoring.evidence.liked] = allowed[scoring.evidence.picked] = False
        if options.exclude:
            allowed[[artist for artist in options.exclude if artist < len(fans)]] = False
        if options.tags:
            allowed &= catalog.tagged(len(fans), options.tags)
        local = catalog.local(len(fans), options.city, self._clock()) if options.city else None
        if local is not None and options.local_share == 1:
            allowed &= local

        wanted = options.offset + options.n
        ranked = top(scores, fans, wanted, allowed)
        is_kind_asked = options.tags or options.city  # which is reason enough to list one
        if len(ranked) and scores[ranked[-1]] <= 0 and not is_kind_asked:
            ranked = ranked[(scores[ranked] > 0) | (fans[ranked] > 0)]
        discovery = self._settings.discovery if options.discovery is None else options.discovery
        if discovery and not scoring.control:
            tail = allowed & (thirds(fans) == TAIL) & ((scores > 0) | (fans > 0))
            ranked = reserve(ranked, top(scores, fans, wanted, tail), discovery, wanted)
        if local is not None and options.local_share < 1:
            locals_ = top(scores, fans, wanted, allowed & local)
            ranked = reserve(ranked, locals_, options.local_share, wanted)
        return Listing(scoring, ranked[options.offset :], allowed, local, options.city)

    async def explain(self, user: str | None, listing: Listing) -> Recommendations:
        scoring, artists = listing.scoring, listing.artists
        evidence, listed = scoring.evidence, artists.tolist()
        behind: list[list[int]] = [[]] * len(listed)
        verbs: dict[int, str] = {}
        if scoring.source == "hybrid":
            behind = scoring.scorer.reasons(evidence, artists)
            verbs = reasons.verbs_of(evidence)
        neighbors, voters = len(evidence.neighbor_likes), [0] * len(listed)
        if neighbors and not all(behind) and scoring.uses_picture:
            voters = numbers(votes(evidence.neighbor_likes, len(scoring.fans))[artists]).tolist()
        names = await self.listeners.artist_names.of(chain(listed, *behind))

        def by_others(artist: int, voted: int) -> str:
            if voted:
                return reasons.by_picture(voted, neighbors)
            return reasons.by_chart(scoring.fans[artist])

        why = [
            reasons.by_artists(own, verbs, names) if own else by_others(artist, voted)
            for artist, own, voted in zip(listed, behind, voters, strict=True)
        ]
        if listing.city and listing.local is not None:
            for at in np.flatnonzero(listing.local[artists]):
                home = scoring.catalog.city.get(listed[at])
                why[at] = reasons.by_place(listing.city, home) + why[at]
        scores = scoring.scores[artists].astype(float).round(6).tolist()
        shown = map(names.__getitem__, listed)
        items = [
            Item(name, score, reason, operator_id)
            for (name, operator_id), score, reason in zip(shown, scores, why, strict=True)
        ]
        return Recommendations(user, scoring.source, scoring.model, items, scoring.model_version)

    def _is_control(self, user: str | None) -> bool:
        share = self._settings.control_share
        return bool(share) and user is not None and mark(f"control {user}") < share * 2**63
