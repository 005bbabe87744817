import sys

import numpy as np
import pytest

from firstspin.arrays import numbers
from firstspin.errors import InputError
from firstspin.pictures import color_sift, decode, descriptor, picture_files

SIFT = descriptor("sift")


@pytest.fixture(scope="module")
def photos(data):
    files = list(picture_files(data / "genres/avatars").values())[:12]
    return [decode(file.read_bytes()) for file in files]


@pytest.fixture(scope="module")
def measures(photos):
    return SIFT.measure(photos)


def test_a_shifted_and_dimmed_photograph_is_nearest_to_its_original(photos, measures):
    retouched = SIFT.measure([pixels[2:, 2:] // 4 * 3 for pixels in photos[:4]])
    codes = SIFT.encode(np.vstack([measures, retouched]), numbers(range(4, 12)), seed=0)
    assert (codes.shape, codes.dtype) == ((16, SIFT.length), np.uint8)
    assert SIFT.distances(codes[12:], codes[:12]).argmin(axis=1).tolist() == [0, 1, 2, 3]
    assert np.linalg.norm(SIFT.features(codes), axis=1) == pytest.approx(1, abs=0.02)


def test_the_vocabulary_comes_from_the_training_pictures_alone(measures):
    training, others_changed = numbers(range(6)), measures.copy()
    others_changed[7:] = 0
    codes = SIFT.encode(measures, training, seed=0)
    assert np.array_equal(SIFT.encode(others_changed, training, seed=0)[:7], codes[:7])
    assert not np.array_equal(SIFT.encode(measures, training + 1, seed=0), codes)


def test_an_edge_between_colours_of_one_brightness_is_seen():
    plain = np.full((128, 128, 3), (200, 100, 0), np.uint8)
    halved = plain.copy()
    halved[:, 64:] = (100, 200, 0)
    assert SIFT.measure([plain, halved]).any(axis=1).tolist() == [False, True]


def test_one_training_picture_is_enough(measures):
    assert SIFT.encode(measures[:2], numbers([0]), seed=0).any(axis=1).all()


def test_a_lone_picture_is_refused(photos):
    with pytest.raises(InputError, match="only `firstspin evaluate` takes it"):
        SIFT.describe(photos[0])


def test_measuring_without_the_extra_says_how_to_install_it(photos, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    color_sift._sift.cache_clear()
    with pytest.raises(InputError, match=r"pip install .*\[sift\]"):
        SIFT.measure(photos[:1])
