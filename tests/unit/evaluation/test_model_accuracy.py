"""The models' promises, on real listening. Settings were chosen on fold 0, which is left out."""

from dataclasses import replace

import numpy as np
import pytest

from firstspin.arrays import Ragged, numbers
from firstspin.evaluation.intervals import difference
from firstspin.evaluation.models.folds import Plan, shuffled_likes
from firstspin.evaluation.models.long_tail import evaluate_long_tail
from firstspin.evaluation.models.tables import with_tags
from firstspin.evaluation.models.warmup import evaluate_warmup
from firstspin.evaluation.pictures.avatars import Avatars
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.evidence import Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.pictures.neighbors import NEIGHBORS, nearest
from firstspin.models.pictures.taste import PictureTaste
from firstspin.models.ranking import top
from firstspin.pictures import descriptor, picture_files
from firstspin.readers import playcounts, read
from firstspin.readers.catalog import read_catalog

pytestmark = pytest.mark.slow

HELD_OUT = [1, 2, 3, 4]


@pytest.fixture(scope="module")
def lastfm(data):
    return Interactions.from_frame(playcounts(read(data / "lastfm-2k" / "user_artists.dat")))


@pytest.mark.parametrize("tags", [False, True], ids=["without tags", "with tags"])
def test_the_hybrid_is_precise_after_one_three_and_ten_likes(data, lastfm, tags):
    table = with_tags(lastfm, read_catalog(data / "lastfm-2k" / "catalog.csv")) if tags else lastfm
    plan = Plan(["hybrid"], baseline="hybrid", folds=HELD_OUT)
    results = evaluate_warmup(table, plan, revealed=[1, 3, 10])
    for section, least in zip(results.sections, [0.295, 0.37, 0.39], strict=True):
        assert section.models["hybrid"].metrics["precision"].value >= least


def test_balanced_als_finds_four_times_the_tail_at_no_loss_of_precision(lastfm):
    results = evaluate_long_tail(lastfm, Plan(["balanced-als"], baseline="als", folds=HELD_OUT))
    balanced, plain = (row.metrics["recall"].value for row in results["tail"].values())
    assert balanced >= 4 * plain > 0
    assert results["all"]["balanced-als"].over_baseline["precision"].value >= 0


def test_a_picture_and_one_like_are_no_worse_than_either_alone(data):
    both, picture, like = picture_and_like(data / "fans")
    assert difference(both, picture).low > 0
    assert difference(both, like).value >= 0


def picture_and_like(folder, draws=5):
    """(3, users) precision@20 with both, with the picture and with the like, over a few draws."""
    table = Interactions.from_frame(playcounts(read(folder / "playcounts.tsv")))
    described_by = descriptor("cs")
    avatars = Avatars.load(picture_files(folder / "avatars"), described_by)
    codes, users = avatars.of(table.users.names)
    users = users[np.diff(table.likes.indptr)[users] > 1]
    folds = np.array([int(table.users[user].removeprefix("u")) % 5 for user in users])
    precisions = []
    for fold in HELD_OUT:
        scored, others = users[folds == fold], users[folds != fold]
        training = table.of_users(others)
        hybrid = Hybrid.fit(training, PictureTaste.fit("cs", codes[others], training.likes))
        neighbors = nearest(described_by, codes, scored, others, NEIGHBORS)
        for user, theirs in zip(scored, (table.likes[row] for row in neighbors), strict=True):
            voters = Ragged(numbers(theirs.indices), numbers(np.diff(theirs.indptr)))
            picture = Evidence(picture=codes[user], neighbor_likes=voters)
            likes, hits = shuffled_likes(table, user, seed=0), []
            for liked in likes[:draws, None]:
                allowed = np.arange(table.shape[1]) != liked
                for evidence in replace(picture, liked=liked), picture, Evidence(liked=liked):
                    scores = hybrid.scores(evidence, training.community)
                    hits.append(np.isin(top(scores, training.community.fans, 20, allowed), likes))
            precisions.append(np.reshape(hits, (-1, 3, 20)).mean(axis=(0, 2)))
    return np.transpose(precisions)
