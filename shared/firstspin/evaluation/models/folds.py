"""Five folds of users: each is scored by models that were fitted on the other four."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from firstspin.arrays import Numbers, Scores, numbers
from firstspin.errors import InputError
from firstspin.models.evidence import Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.ranking import top
from firstspin.models.registry import MODELS, Model

FOLDS = 5


@dataclass(frozen=True)
class Plan:
    """What to evaluate."""

    models: Sequence[str] = tuple(MODELS)
    baseline: str = "popular"  # is evaluated too, and every model is compared with it
    n: int = 20
    folds: Sequence[int] = tuple(range(FOLDS))  # those to score
    max_users: int = 5_000  # to score; all are used for fitting
    seed: int = 0

    def __post_init__(self) -> None:
        for name in self.names:
            if name not in MODELS:
                raise InputError(f"there is no model {name!r}: choose from {', '.join(MODELS)}")
        check_folds(self.folds)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.models, self.baseline]))


@dataclass(frozen=True, eq=False)
class Fold:
    """One fitted model, and the users to score it on."""

    name: str
    model: Model
    training: Interactions
    users: Numbers  # rows of the whole table

    def scores(self, revealed: Numbers) -> Scores:
        """Every item's score for a listener of whom these likes are known, but no playcounts."""
        plays = np.full(len(revealed), self.training.like_after + 1, np.int32)
        evidence = Evidence(played=revealed, plays=plays, liked=revealed)
        if len(revealed) and self.model.wants_peers(evidence):
            evidence = replace(evidence, peer_likes=self.training.peer_likes(revealed))
        return self.model.scores(evidence, self.training.community)

    def top(
        self, scores: Scores, n: int, revealed: Numbers, among: NDArray[np.bool_] | None = None
    ) -> Numbers:
        allowed = np.ones(len(scores), np.bool_) if among is None else among.copy()
        allowed[revealed] = False
        return top(scores, self.training.community.fans, n, allowed)


def fitted_folds(
    table: Interactions, plan: Plan, advance: Callable[[float], None]
) -> Iterator[Fold]:
    """Yields each model, fitted for each fold. `advance` is called once that has been scored."""
    listeners = np.flatnonzero(np.diff(table.likes.indptr))
    if len(listeners) < FOLDS:
        raise InputError(
            f"an evaluation needs {FOLDS} users with a like, which is more than "
            f"{table.like_after} plays, but there are {len(listeners)}: see --like-after"
        )
    fold_of = assign_folds(list(table.users or [""] * table.shape[0]), listeners)
    # In this order an artist's first fans are a random sample of them.
    shuffled = np.random.default_rng(plan.seed).permutation(table.shape[0])
    can_score = np.isin(shuffled, listeners) & np.isin(fold_of[shuffled], plan.folds)
    scored = np.sort(shuffled[can_score][: plan.max_users])
    with threadpool_limits(1):
        for fold in sorted(set(plan.folds)):
            training = table.of_users(shuffled[fold_of[shuffled] != fold])
            users = numbers(scored[fold_of[scored] == fold])
            for name in plan.names:
                yield Fold(name, MODELS[name](training, seed=plan.seed), training, users)
                advance(1)


def shuffled_likes(table: Interactions, user: int, seed: int) -> Numbers:
    """A user's likes in the order in which they are revealed, which is the same for every model."""
    return np.random.default_rng([seed, user]).permutation(table.liked_by(user))


def check_folds(folds: Sequence[int]) -> None:
    if not folds or not set(folds) <= set(range(FOLDS)):
        raise InputError(f"folds are numbered from 0 to {FOLDS - 1}")


def folds_in(text: str) -> list[int]:
    """The numbers in an option. What is not a number becomes -1, which a plan refuses.

    >>> folds_in("2, 1,2")
    [1, 2]
    """
    return sorted(
        {int(fold) if fold.isdecimal() else -1 for fold in text.replace(",", " ").split()}
    )


def assign_folds(ids: Sequence[str], listeners: NDArray[np.intp]) -> NDArray[np.intp]:
    """Each user's fold: their id modulo 5 if that fills every fold, or else each fold in turn."""
    if all(each.isdecimal() for each in ids):
        folds = np.array([int(each[-1]) % FOLDS for each in ids])
        if np.bincount(folds[listeners], minlength=FOLDS).min() > len(listeners) / FOLDS / 2:
            return folds
    folds = np.arange(len(ids)) % FOLDS
    folds[listeners] = np.arange(len(listeners)) % FOLDS
    return folds
