"""How good a newcomer's list is after their first few likes."""

from collections.abc import Callable, Sequence

import numpy as np

from firstspin.evaluation.metrics import ndcg, precision
from firstspin.evaluation.models.folds import Plan, fitted_folds, shuffled_likes
from firstspin.evaluation.models.results import Observations, Results
from firstspin.models.interactions import Interactions

REVEALED = (0, 1, 3, 10)


def evaluate_warmup(
    table: Interactions,
    plan: Plan,
    advance: Callable[[float], None] = lambda fits: None,
    revealed: Sequence[int] = REVEALED,
) -> Results:
    conditions = {count: "1 like" if count == 1 else f"{count} likes" for count in revealed}
    observations = Observations(plan)
    for fold in fitted_folds(table, plan, advance):
        for user in fold.users:
            likes = shuffled_likes(table, user, plan.seed)
            for count, condition in conditions.items():
                known, hidden = likes[:count], likes[count:]
                if len(hidden):
                    hits = np.isin(fold.top(fold.scores(known), plan.n, known), hidden)
                    observations.add(
                        condition,
                        fold.name,
                        user,
                        precision=precision(hits, plan.n),
                        ndcg=ndcg(hits, len(hidden), plan.n),
                    )
    method = (
        f"A user reveals so many of their likes, drawn at random, and a list of {plan.n} other "
        "items is scored against the rest. Users with nothing left to hide are skipped."
    )
    return observations.results("Warm-up", method, list(conditions.values()))
