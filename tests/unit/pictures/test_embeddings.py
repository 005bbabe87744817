import sys

import numpy as np
import pytest
from scipy.stats import spearmanr

from firstspin.errors import InputError
from firstspin.pictures import decode, descriptor, embedding


@pytest.fixture
def embeddings():
    """Unit vectors with a few outsized coordinates, as a transformer's have."""
    random = np.random.default_rng(0)
    vectors = random.normal(size=(200, 12)) @ random.normal(size=(12, 768))
    vectors[:, :3] *= 20
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def test_features_undo_the_quantisation(embeddings):
    restored = descriptor("dinov2").features(embedding.quantise(embeddings))
    assert np.linalg.norm(restored - embeddings, axis=1).max() < 0.05


def test_l1_on_codes_ranks_as_the_cosine_does(embeddings):
    codes = embedding.quantise(embeddings)
    distances = descriptor("dinov2").distances(codes[:1], codes)[0]
    assert spearmanr(distances, -embeddings @ embeddings[0]).statistic > 0.99


def test_describing_without_the_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    embedding.pretrained.cache_clear()
    with pytest.raises(InputError, match=r"pip install .*\[vision\]"):
        descriptor("dinov2").describe(np.zeros((128, 128, 3), np.uint8))


def test_stored_codes_keep_their_meaning():
    one_axis = np.eye(768, dtype=np.float32)[5]
    assert embedding.quantise(one_axis)[[0, 100, 400, 767]].tolist() == [160, 99, 86, 126]


@pytest.mark.vision
@pytest.mark.parametrize("model", ["dinov2", "siglip"])
def test_a_subject_is_recognised_mirrored_and_without_its_colours(data, model):
    names = ["astronaut_300x300", "chelsea_174x174", "coffee_362x362", "rocket_300x300"]
    photos = [decode((data / "mpeg7" / "pictures" / f"{name}.png").read_bytes()) for name in names]
    method = descriptor(model)
    disguised = method.describe_many([pixels[:, ::-1, [1, 1, 1]] for pixels in photos])
    distances = method.distances(disguised, method.describe_many(photos))
    assert distances.diagonal().max() < distances[~np.eye(4, dtype=bool)].min()
