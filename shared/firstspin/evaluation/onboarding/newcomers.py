"""Held-out users play newcomers, who pick whatever they are shown from one half of their likes."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from firstspin.arrays import Numbers, Scores, numbers
from firstspin.errors import InputError
from firstspin.evaluation.metrics import precision
from firstspin.evaluation.models.folds import Fold, Plan, fitted_folds, shuffled_likes
from firstspin.evaluation.onboarding.results import NewcomerResult, Results, Screens
from firstspin.evaluation.pictures.avatars import Avatars
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.evidence import Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.pictures.neighbors import NEIGHBORS, nearest
from firstspin.models.pictures.taste import PictureTaste
from firstspin.radio.onboarding import ListenerSample

# From what is known of a newcomer and the artists that they have seen, to their next screen.
Offer = Callable[[Evidence, Numbers], Numbers]


def evaluate_onboarding(
    table: Interactions,
    plan: Plan,
    screens: Screens,
    avatars: Avatars | None = None,
    advance: Callable[[float], None] = lambda folds: None,
) -> Results:
    """With `avatars`, only users who have a usable one are scored, with it and without."""
    outcomes: dict[str, list[NewcomerResult]] = defaultdict(list)
    for fold in fitted_folds(table, replace(plan, models=(), baseline="hybrid"), advance):
        assert isinstance(fold.model, Hybrid)
        hybrid, newcomers = fold.model, dict.fromkeys(fold.users.tolist(), Evidence())
        if avatars:
            pictures, newcomers = _pictures(table, fold, avatars, plan.seed)
            hybrid = replace(hybrid, pictures=pictures)
        sample = ListenerSample.drawn_from(fold.training, plan.seed)
        recommender = _FoldRecommender(fold, hybrid, sample, screens)
        for user, start in newcomers.items():
            likes = shuffled_likes(table, user, plan.seed)
            known, hidden = np.split(likes, [len(likes) // 2])
            if not len(known):
                continue
            for method, evidence in recommender.after_each_method(start, known):
                listed = fold.top(recommender.scores(evidence), plan.n, known)
                hits = np.isin(listed, hidden)
                outcomes[method].append(
                    NewcomerResult(precision(hits, plan.n), len(evidence.picked))
                )
    if not outcomes:
        needs = "two likes and a usable avatar" if avatars else "two likes"
        raise InputError(f"nobody can be scored: no user of these folds has {needs}")
    return Results.of(outcomes, plan, screens, avatars.descriptor.name if avatars else None)


@dataclass(frozen=True)
class _FoldRecommender:
    """What a radio would answer if it had only a fold's training users."""

    fold: Fold
    hybrid: Hybrid
    sample: ListenerSample
    screens: Screens

    def scores(self, evidence: Evidence) -> Scores:
        if len(evidence.picked) and self.hybrid.wants_peers(evidence):
            evidence = replace(evidence, peer_likes=self.fold.training.peer_likes(evidence.picked))
        return self.hybrid.scores(evidence, self.fold.training.community)

    def after_each_method(self, start: Evidence, known: Numbers) -> Iterator[tuple[str, Evidence]]:
        """What each way of asking learns of a newcomer who would pick the artists `known`."""
        ask, blank = partial(self._ask, known), Evidence()
        yield "none", blank
        yield "chart", ask(blank, self._chart)
        yield "recommendations", ask(blank, self._recommendations)
        yield "onboarding", (unpictured := ask(blank, self._onboarding))
        if start.picture is not None:
            yield "picture-alone", start
            yield "picture-in-list", replace(start, picked=unpictured.picked)
            yield "picture-in-screens", ask(start, self._onboarding)
        yield "ceiling", Evidence(picked=known)

    def _ask(self, known: Numbers, evidence: Evidence, offer: Offer) -> Evidence:
        seen = numbers()
        for _ in range(self.screens.count):
            seen = np.concatenate([seen, offer(evidence, seen)])
            evidence = replace(evidence, picked=np.intersect1d(seen, known))
        return evidence

    def _chart(self, evidence: Evidence, seen: Numbers) -> Numbers:
        return self._recommendations(Evidence(), seen)

    def _recommendations(self, evidence: Evidence, seen: Numbers) -> Numbers:
        return self.fold.top(self.scores(evidence), self.screens.size, seen)

    def _onboarding(self, evidence: Evidence, seen: Numbers) -> Numbers:
        fans, scores = self.fold.training.community.fans, self.scores(evidence)
        return self.sample.screen(evidence, seen, scores, fans, fans > 0, self.screens.size)


def _pictures(
    table: Interactions, fold: Fold, avatars: Avatars, seed: int
) -> tuple[PictureTaste, dict[int, Evidence]]:
    """What the training users' pictures teach, and the evidence of each pictured newcomer."""
    assert table.users is not None, "avatars are found by their users' names"
    assert fold.training.users is not None
    measures, pictured = avatars.of(table.users.names)
    known = np.intersect1d(pictured, table.users.numbers(fold.training.users))
    scored = np.intersect1d(pictured, fold.users)
    if not len(known):
        return PictureTaste(), {}
    codes = avatars.descriptor.encode(measures, known, seed)
    neighbors = nearest(avatars.descriptor, codes, scored, known, NEIGHBORS)
    newcomers = {
        user: Evidence(picture=codes[user], neighbor_likes=table.likes_of(nearest_first))
        for user, nearest_first in zip(scored.tolist(), neighbors, strict=True)
    }
    name = avatars.descriptor.name
    return PictureTaste.fit(name, codes[known], table.likes[known], seed), newcomers
