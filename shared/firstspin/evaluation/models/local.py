"""How well each model ranks a city's own music for a listener who has not heard it yet."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from firstspin.arrays import Numbers
from firstspin.errors import InputError
from firstspin.evaluation.metrics import ndcg, precision, r_precision
from firstspin.evaluation.models.folds import Plan, fitted_folds
from firstspin.evaluation.models.results import Observations, Results
from firstspin.models.interactions import Interactions
from firstspin.models.ranking import top
from firstspin.preferences import fold as folded

ALL = "all cities"
DEFAULT_CITIES = 10


def choose_cities(local: Mapping[str, Numbers], wanted: Sequence[str] = ()) -> dict[str, Numbers]:
    """The wanted cities' items, or else those of the cities that have most."""
    rankable = {folded(city): city for city, items in local.items() if len(items) > 1}
    for city in wanted:
        if folded(city) not in rankable:
            raise InputError(f"the catalogue puts fewer than 2 of the history's items in {city!r}")
    if not rankable:
        raise InputError("the catalogue puts no 2 of the history's items in one city")
    largest = sorted(rankable.values(), key=lambda city: -len(local[city]))[:DEFAULT_CITIES]
    return {city: local[city] for city in [rankable[folded(city)] for city in wanted] or largest}


def evaluate_local(
    table: Interactions,
    cities: Mapping[str, Numbers],
    plan: Plan,
    advance: Callable[[float], None] = lambda fits: None,
) -> Results:
    observations = Observations(plan)
    local_likes = {city: table.likes[:, items] for city, items in cities.items()}
    for fold in fitted_folds(table, plan, advance):
        for city, items in cities.items():
            fans = fold.training.community.fans[items]
            for user in fold.users[np.diff(local_likes[city].indptr)[fold.users] > 0]:
                likes = table.liked_by(user)
                known = likes[~np.isin(likes, items)]
                hidden = len(likes) - len(known)
                if not len(known):
                    continue
                hits = np.isin(items[top(fold.scores(known)[items], fans, len(items))], likes)
                metrics = {
                    "ndcg": ndcg(hits, hidden, len(items)),
                    "r_precision": r_precision(hits, hidden),
                    "precision_at_1": precision(hits, 1),
                }
                for condition in (city, ALL):
                    observations.add(condition, fold.name, user, **metrics)
    method = (
        "For each city, a user's likes of its artists are hidden and their other likes revealed. "
        "Only that city's items are ranked, all of them. Users need a like of each kind."
    )
    results = observations.results("Local music", method, [ALL, *cities])
    if not results.sections:
        raise InputError("no user likes both a local item and one from elsewhere")
    return results
