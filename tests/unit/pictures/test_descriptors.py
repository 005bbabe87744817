"""What holds for every descriptor, and for each one's edge cases."""

from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy.spatial.distance import cdist

from firstspin.errors import InputError, TooLargeError
from firstspin.pictures import DESCRIPTOR_NAMES, descriptor, palette
from firstspin.pictures.color_structure import ColorStructure, colour_bins
from firstspin.settings import Settings


@pytest.fixture(
    params=[
        pytest.param(name, marks=[pytest.mark.vision] if name in ("dinov2", "siglip") else [])
        for name in DESCRIPTOR_NAMES
        if name != "sift"  # whose codes depend on a vocabulary
    ]
)
def method(request):
    return descriptor(request.param)


def mosaic(seed, height=128, width=128):
    tiles = np.random.default_rng(seed).integers(0, 256, (3, 3 + 2 * (seed % 5), 3), np.uint8)
    return np.array(Image.fromarray(tiles).resize((width, height), Image.Resampling.NEAREST))


def test_codes_depend_on_one_picture_alone(method):
    pictures = [mosaic(seed) for seed in range(18)]
    codes = method.describe_many(pictures)
    assert (codes.shape, codes.dtype) == ((18, method.length), np.uint8)
    assert codes.tolist() == [method.describe(pixels).tolist() for pixels in pictures]


def test_a_retouched_picture_is_nearest_to_its_original(method):
    originals = [mosaic(seed) for seed in range(4)]
    codes = method.describe_many(originals)
    queries = method.describe_many([np.maximum(pixels, 12) for pixels in originals[:3]])
    distances = method.distances(queries, codes)
    assert (distances.shape, distances.dtype) == ((3, 4), np.float32)
    assert distances.argmin(axis=1).tolist() == [0, 1, 2]
    features = method.features(codes)
    assert features.dtype == np.float32
    assert cdist(method.features(queries), features).argmin(axis=1).tolist() == [0, 1, 2]


def test_distances_are_symmetric_and_l1_exactly_where_they_can_be_served(method):
    codes = method.describe_many([mosaic(seed) for seed in range(4)])
    distances = method.distances(codes, codes)
    assert not distances.diagonal().any()
    assert distances == pytest.approx(distances.T)
    can_be_served = method.name in get_args(Settings.model_fields["descriptor"].annotation)
    assert np.array_equal(distances, cdist(codes, codes, "cityblock")) == can_be_served


def test_no_pictures_give_empty_results(method):
    none, one = method.describe_many([]), method.describe_many([mosaic(0)])
    assert method.distances(one, none).shape == (1, 0)
    assert method.distances(none, one).shape == (0, 1)
    assert method.features(none).shape == (0, method.features(one).shape[1])


@pytest.mark.parametrize("size", [(1, 1), (7, 7), (4, 20), (20, 4), (1, 300), (15, 10_000)])
def test_a_picture_of_any_size_has_a_descriptor(method, size):
    codes = method.describe_many([mosaic(1, *size), mosaic(1)])
    assert np.isfinite(method.distances(codes, codes)).all()
    assert np.isfinite(method.features(codes)).all()


def test_a_view_is_described_like_its_copy(method):
    view = mosaic(1)[::-1, ::2]
    assert method.describe(view).tolist() == method.describe(view.copy()).tolist()


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="'surf': use one of cs, cl, eh, dc, fused, dinov2"):
        descriptor("surf")


@given(st.integers(1, 150), st.integers(1, 150), st.integers(0, 1000))
def test_color_structure_counts_the_windows_that_hold_each_colour(height, width, seed):
    colours = np.uint8([(0, 0, 0), (255, 0, 0), (0, 0, 255), (9, 99, 9)])
    choice = np.random.default_rng(seed).choice(4, (height, width), p=[0.97, 0.02, 0.009, 0.001])
    pixels = colours[choice]
    filled = np.pad(colour_bins(pixels), [(0, max(0, 8 - side)) for side in choice.shape], "edge")
    shares = np.zeros(256)
    for colour in np.unique(filled):
        shares[colour] = sliding_window_view(filled == colour, (8, 8)).any(axis=(2, 3)).mean()
    curve = np.interp(shares, [0, 1e-12, 0.037, 0.08, 0.195, 0.32, 1], [0, 1, 26, 46, 81, 116, 256])
    assert ColorStructure().describe(pixels) == pytest.approx(curve.clip(max=255) - 0.5, abs=0.501)


def test_edge_histogram_refuses_to_enlarge_a_thread_past_the_pixel_limit():
    with pytest.raises(TooLargeError, match="too long and thin"):
        descriptor("eh").describe(mosaic(1, 1, 30_000))


@given(st.tuples(*[st.integers(0, 255)] * 3))
def test_the_palette_of_one_colour_is_that_colour(colour):
    [(name, share)] = palette(np.full((128, 128, 3), colour, np.uint8))
    assert share == 1
    assert list(bytes.fromhex(name.removeprefix("#"))) == pytest.approx(colour, abs=1)
