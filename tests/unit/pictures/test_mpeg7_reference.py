"""The four MPEG-7 descriptors against the outputs of the standard's reference software."""

import hashlib
import json

import numpy as np
import pytest

from firstspin.pictures import decode, descriptor
from firstspin.pictures.color_layout import ColorLayout
from firstspin.pictures.color_structure import ColorStructure, colour_bins, merged_bins


@pytest.fixture(scope="module")
def expected(data):
    return json.loads((data / "mpeg7" / "expected.json").read_text())


@pytest.fixture(scope="module")
def pictures(data, expected):
    folder = data / "mpeg7" / "pictures"
    assert len(expected["pictures"]) == 32
    return {
        name: decode((folder / name).read_bytes(), native_size=True)
        for name in expected["pictures"]
    }


def reference(expected, field):
    return {name: picture[field] for name, picture in expected["pictures"].items()}


def test_decoding_at_native_size_changes_no_pixel(pictures, expected):
    hashes = {name: hashlib.sha256(pixels).hexdigest() for name, pixels in pictures.items()}
    assert hashes == reference(expected, "rgb_sha256")


def test_every_colour_falls_in_the_reference_bin(expected):
    colours = np.indices((256, 256, 256), np.uint8).reshape(3, 4096, 4096).transpose(1, 2, 0)
    table = hashlib.sha256(colour_bins(colours.copy())).hexdigest()
    assert table == expected["colour_to_bin_256"]["sha256_of_table"]


@pytest.mark.parametrize("bins", [128, 64, 32])
def test_bins_merge_as_in_the_reference(expected, bins):
    assert merged_bins(bins).tolist() == expected["bin_merge"][str(bins)]


@pytest.mark.parametrize("bins", [256, 128, 64, 32])
def test_color_structure(pictures, expected, bins):
    for name, sizes in reference(expected, "csd").items():
        assert ColorStructure(bins).describe(pictures[name]).tolist() == sizes[str(bins)], name


def test_color_layout(pictures, expected):
    full = ColorLayout(64, 64)
    for name, channels in reference(expected, "cld").items():
        assert full.fields(full.describe(pictures[name])) == channels, name
        usual = channels["y"][:6] + channels["cb"][:3] + channels["cr"][:3]
        assert descriptor("cl").describe(pictures[name]).tolist() == usual, name


def test_edge_histogram(pictures, expected):
    for name, codes in reference(expected, "ehd").items():
        # Enlarging a small picture, the reference reads past its right and bottom borders.
        sound = slice(4 if min(pictures[name].shape[:2]) >= 70 else 3)
        ours = descriptor("eh").describe(pictures[name]).reshape(4, 4, 5)
        theirs = np.reshape(codes, (4, 4, 5))
        assert ours[sound, sound].tolist() == theirs[sound, sound].tolist(), name


def test_dominant_color(pictures, expected):
    dc = descriptor("dc")
    for name, fields in reference(expected, "dcd").items():
        ours = dc.fields(dc.describe(pictures[name]))
        if name == "tiles_1453x1451.png":
            # Over two million pixels, the reference's single-precision totals drift.
            for colour in fields["colours"]:
                colour["rgb"] = pytest.approx(colour["rgb"], abs=1)
        assert ours == fields, name


@pytest.mark.parametrize(
    ("method", "program", "field", "divisor"),
    [
        (ColorStructure(256), "libmpeg7", "csd256", 255),
        (ColorStructure(32), "libmpeg7", "csd32", 255),
        (ColorLayout(), "mpeg7fex", "cld_6_3", 1),
        (ColorLayout(64, 64), "mpeg7fex", "cld_64_64", 1),
        (descriptor("eh"), "libmpeg7", "ehd", 1),
    ],
)
def test_distances(pictures, expected, method, program, field, divisor):
    pairs = expected["distances"]
    first, second = (method.describe_many([pictures[pair[end]] for pair in pairs]) for end in "ab")
    ours = method.distances(first, second).diagonal() / divisor
    assert ours.tolist() == pytest.approx([pair[program][field] for pair in pairs], rel=1e-4)


def test_dominant_color_distance(expected):
    dc = descriptor("dc")
    for pair in expected["distances"]:
        codes = np.zeros((2, dc.length), np.uint8)
        for row, colours in zip(codes, pair["libmpeg7"]["dcd_inputs"], strict=True):
            row[0] = len(colours)
            slots = row[2:].reshape(8, 7)
            slots[: len(colours), :4] = [[c["percentage"], *c["rgb"]] for c in colours]
        assert dc.distances(codes, codes)[0, 1] == pytest.approx(pair["libmpeg7"]["dcd"], rel=1e-4)
