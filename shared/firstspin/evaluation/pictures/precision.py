"""How many of a list the listener likes, when only their picture is known."""

import numpy as np

from firstspin.arrays import Ragged, numbers
from firstspin.errors import InputError
from firstspin.evaluation.pictures.avatars import Avatars
from firstspin.evaluation.pictures.study import Panel, PanelFold, Study, UserResults
from firstspin.evaluation.pictures.sweep import hits_by_k
from firstspin.models.evidence import Community, Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.pictures.neighbors import NEIGHBORS
from firstspin.models.pictures.taste import PictureTaste
from firstspin.models.ranking import top


def evaluate_picture(
    table: Interactions, avatars: Avatars, k: int = NEIGHBORS, n: int = 20, seed: int = 0
) -> Study:
    """Precision at `n`, leaving each scored user's likes out of the votes, chart and training."""
    if not table.community.listeners:
        raise InputError(f"nobody played an artist more than {table.like_after} times")
    table = table.of_users(np.flatnonzero(np.diff(table.likes.indptr)))
    assert table.users is not None, "avatars are found by their users' names"
    panel = Panel.draw(avatars, table.users.names, k, seed)

    swept = hits_by_k(table.likes, panel.scored, panel.neighbors, n) / n
    learned, untrained = np.empty((2, len(panel.scored)))
    for fold in panel.folds:
        models = panel.fit(fold, table.likes), PictureTaste()
        for place in fold.places:
            learned[place], untrained[place] = _hits(table, panel, fold, place, n, *models)
    others = {
        "learned": learned / n,
        "untrained": untrained / n,
        "popular": swept[:, 0],
        "random": _random_hits(table, n)[panel.scored] / n,
    }
    return Study("precision", n, panel, swept[:, 1:], others, baseline="popular")


def _hits(
    table: Interactions, panel: Panel, fold: PanelFold, place: int, n: int, *models: PictureTaste
) -> list[int]:
    """What each model would serve one user as a newcomer, held against what they like."""
    user = panel.scored[place]
    liked = table.liked_by(user)
    fans = table.community.fans.copy()
    fans[liked] -= 1
    everyone_else = Community(fans, table.community.listeners - 1)
    theirs = table.likes[panel.neighbors[place, : panel.k]]
    neighbor_likes = Ragged(numbers(theirs.indices), numbers(np.diff(theirs.indptr)))
    evidence = Evidence(picture=fold.codes[user], neighbor_likes=neighbor_likes)
    lists = (top(model.scores(evidence, everyone_else), fans, n, fans > 0) for model in models)
    return [len(set(served.tolist()).intersection(liked.tolist())) for served in lists]


def _random_hits(table: Interactions, n: int) -> UserResults:
    """Each user's expected hits in `n` draws from the artists that anyone else likes."""
    fans = table.community.fans
    on_offer = np.count_nonzero(fans) - table.likes @ (fans == 1).astype(float)
    return np.asarray(table.likes @ (fans > 1).astype(float) * n / np.maximum(on_offer, n))
