import json

import pytest
from PIL import Image

from tests.support import firstspin

PHOTO = "chelsea_451x300.png"


@pytest.fixture(scope="module")
def reference(data):
    return json.loads((data / "mpeg7" / "expected.json").read_text())["pictures"][PHOTO]


@pytest.fixture
def photo(data):
    return data / "mpeg7" / "pictures" / PHOTO


@pytest.fixture
def black(tmp_path):
    Image.new("RGB", (1, 1)).save(tmp_path / "black.png")
    return tmp_path / "black.png"


def described(*arguments):
    return json.loads(firstspin("describe", *arguments, "--json").stdout)


def test_color_structure_at_native_size_equals_the_reference(photo, reference):
    assert described(photo, "--native-size") == {
        "descriptor": "cs",
        "width": 451,
        "height": 300,
        "values": reference["csd"]["256"],
    }
    assert described(photo, "--native-size", "--bins", 32)["values"] == reference["csd"]["32"]


def test_dominant_colours_are_also_given_by_name(photo, reference):
    result = described(photo, "--native-size", "--descriptor", "dc")
    assert {name: result[name] for name in ("spatial_coherency", "colours")} == reference["dcd"]


def test_without_json_the_codes_are_plain_numbers(black):
    codes = [int(word) for word in firstspin("describe", black).stdout.split()]
    assert codes == [0] * 224 + [255] + [0] * 31


@pytest.mark.vision
def test_dinov2_gives_768_codes(black):
    assert len(described(black, "--descriptor", "dinov2")["values"]) == 768


@pytest.mark.parametrize(
    ("options", "env", "cause"),
    [
        (["--bins", 100], {}, "256, 128, 64 or 32 bins, not 100"),
        (["--bins", 64, "--descriptor", "eh"], {}, "--bins is for the descriptor cs"),
        ([], {"FIRSTSPIN_MAX_PICTURE_BYTES": 10}, "limit of 10 bytes"),
    ],
)
def test_bad_input_ends_with_one_sentence(black, options, env, cause):
    result = firstspin("describe", black, *options, env=env, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    [sentence] = result.stderr.splitlines()
    assert cause in sentence
