"""How often a user's group, such as a genre's fans, can be told from their picture."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from firstspin.arrays import Ragged, numbers
from firstspin.errors import InputError
from firstspin.evaluation.pictures.avatars import Avatars
from firstspin.evaluation.pictures.study import Panel, Study
from firstspin.models.evidence import Community, Evidence
from firstspin.models.interactions import Vocabulary
from firstspin.models.pictures.neighbors import NEIGHBORS, running_guesses


def evaluate_groups(
    groups: Mapping[str, str], avatars: Avatars, k: int = NEIGHBORS, seed: int = 0
) -> Study:
    """Accuracy, leaving each scored user's group out of the vote and of training."""
    users = sorted(groups)
    panel = Panel.draw(avatars, users, k, seed)
    names = [groups[user] for user in users]
    labels = Vocabulary(names).numbers(names)
    sizes = np.bincount(labels[panel.pictured])
    if np.count_nonzero(sizes) < 2:
        raise InputError("all users with a usable avatar are in one group, so none can be guessed")

    voted = np.empty(panel.neighbors.shape)
    for place, user in enumerate(panel.scored):
        guesses = running_guesses(names[neighbor] for neighbor in panel.neighbors[place].tolist())
        voted[place] = [guess == names[user] for guess in guesses]

    # To the model of taste, a group is the one artist that its members like.
    membership = csr_array((np.ones(len(users), np.float32), (np.arange(len(users)), labels)))
    learned = np.empty(len(panel.scored))
    for fold in panel.folds:
        model = panel.fit(fold, membership)
        community = Community(numbers(np.bincount(labels[fold.known])), len(fold.known))
        for place in fold.places:
            user, theirs = panel.scored[place], labels[panel.neighbors[place, : panel.k]]
            ballots = Ragged(theirs, np.ones_like(theirs))
            evidence = Evidence(picture=fold.codes[user], neighbor_likes=ballots)
            learned[place] = model.scores(evidence, community).argmax() == labels[user]

    others = {
        "learned": learned,
        "largest": (labels[panel.scored] == sizes.argmax()).astype(float),
        "random": np.full(len(panel.scored), 1 / np.count_nonzero(sizes)),
    }
    return Study("accuracy", 1, panel, voted, others, baseline="random")
