from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from firstspin.arrays import Ragged, numbers
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.evidence import Community, Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.pictures.taste import PictureTaste
from firstspin.models.ranking import top
from firstspin.models.served import ModelName, ServedModel
from tests.support.logs import facts_of, log_of

COMMUNITY = Community(numbers([400, 300, 200, 100]), 1000)
PICTURED = Evidence(neighbor_likes=Ragged.of([[2, 3]] * 250))
FAN = Evidence(liked=numbers([3]), peer_likes=Ragged.of([[2, 3]] * 9))


@pytest.mark.parametrize("name", get_args(ModelName))
@pytest.mark.parametrize("evidence", [Evidence(), PICTURED, FAN])
@pytest.mark.parametrize("vote_trust", [None, 0.0, 0.9])
def test_a_model_claims_to_be_personal_just_when_its_list_is_not_the_chart(
    name, evidence, vote_trust
):
    model = ServedModel(Hybrid(pictures=replace(PictureTaste(), vote_trust=vote_trust))).named(name)
    is_chart = top(model.scores(evidence, COMMUNITY), COMMUNITY.fans, 4).tolist() == [0, 1, 2, 3]
    assert (model.uses_taste(evidence) or model.uses_picture(evidence, COMMUNITY)) != is_chart


def test_a_model_that_was_stored_without_tracks_still_loads():
    table = Interactions.from_numbers([0, 0, 1, 1], [0, 1, 0, 1], [9] * 4, shape=(2, 4))
    fitted = ServedModel.fit(table, logs=[log_of([1, 2])] * 2, facts=facts_of(4))
    arrays = fitted.to_arrays()
    assert ServedModel.from_arrays(arrays).tracks.tracks.items.tolist() == [-1, 1, 2]

    older = {name: arrays[name] for name in arrays if name.startswith(("trained.", "pictures."))}
    loaded, fan = ServedModel.from_arrays(older), Evidence(liked=numbers([0]))
    assert len(loaded.tracks.tracks.items) == 1
    scores = (model.artists.scores(fan, COMMUNITY) for model in (loaded, fitted))
    np.testing.assert_array_equal(*scores)
