"""How well each model finds the famous, the middling and the obscure."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from firstspin.errors import InputError
from firstspin.evaluation.metrics import auc, precision
from firstspin.evaluation.models.folds import Fold, Plan, fitted_folds, shuffled_likes
from firstspin.evaluation.models.results import Observations, Results
from firstspin.models.artists.long_tail import BODY, HEAD, TAIL, thirds
from firstspin.models.interactions import Interactions

ALL, TAIL_ONLY = "all", "tail only"
THIRDS = {"head": HEAD, "body": BODY, "tail": TAIL}


def evaluate_long_tail(
    table: Interactions, plan: Plan, advance: Callable[[float], None] = lambda fits: None
) -> Results:
    observations = Observations(plan)
    shown: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for fold in fitted_folds(table, plan, advance):
        third = thirds(fold.training.community.fans)
        parts = {ALL: np.ones(len(third), np.bool_)}
        parts |= {name: third == number for name, number in THIRDS.items()}
        was_listed = _score(table, plan, fold, parts, observations)
        for name, part in parts.items():
            shown[name, fold.name].append((int(was_listed[part].sum()), int(part.sum())))
    for key, folds in shown.items():
        listed, items = np.mean(folds, axis=0)
        observations.counts[key] = {
            "shown": round(listed),
            "coverage": float(listed / (items or 1)),
        }

    method = (
        f"A user reveals half of their likes, and a list of {plan.n} other items is scored against "
        "the rest. Head, body and tail each hold about a third of the training likes. Recall is "
        "the share of hidden likes that were listed; 'tail only' ranks the tail by itself. AUC is "
        "how often a hidden like outscores an item that the user does not like, among items with "
        "a fan in training. Items shown and coverage count one fold's lists, averaged over folds."
    )
    results = observations.results("The long tail", method, [ALL, *THIRDS, TAIL_ONLY])
    if not results.sections:
        raise InputError("no user has two likes, one to reveal and one to hide: see --like-after")
    return results


def _score(
    table: Interactions,
    plan: Plan,
    fold: Fold,
    parts: dict[str, NDArray[np.bool_]],
    observations: Observations,
) -> NDArray[np.bool_]:
    """Score one fold's lists, and say of each item whether any of them held it."""
    has_fans = fold.training.community.fans > 0
    was_listed = np.zeros_like(has_fans)
    for user in fold.users:
        likes = shuffled_likes(table, user, plan.seed)
        known, hidden = np.split(likes, [len(likes) // 2])
        if not len(known):
            continue
        scores = fold.scores(known)
        listed = fold.top(scores, plan.n, known)
        was_listed[listed] = True
        observations.add(ALL, fold.name, user, precision=precision(np.isin(listed, hidden), plan.n))

        others = has_fans.copy()
        others[likes] = False
        rankable = hidden[has_fans[hidden] & others.any()]
        found, beaten = np.isin(hidden, listed), auc(scores[rankable], scores[others])
        for name, part in parts.items():
            observations.add(
                name, fold.name, user, recall=found[part[hidden]], auc=beaten[part[rankable]]
            )
        found = np.isin(hidden, fold.top(scores, plan.n, known, among=parts["tail"]))
        observations.add(TAIL_ONLY, fold.name, user, recall=found[parts["tail"][hidden]])
    return was_listed
