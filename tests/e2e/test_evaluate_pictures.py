import json

import pytest
from PIL import Image

from firstspin.preferences import GENERIC_AVATAR_USERS
from firstspin.simulation import SimulatedCommunity
from tests.support import firstspin

pytestmark = pytest.mark.slow


def evaluate(what, file, *options, **how):
    return firstspin("evaluate", what, file, "--avatars", file.parent / "avatars", *options, **how)


def as_json(*arguments):
    return json.loads(evaluate(*arguments, "--json").stdout)


@pytest.fixture
def radio(tmp_path):
    SimulatedCommunity.generate(listeners=100).write(tmp_path)
    return tmp_path


def test_precision_on_real_listening_matches_the_reference(data):
    result = as_json("picture", data / "fans/playcounts.tsv")

    assert (result["k"], result["scored_users"]) == (250, 1629)
    assert result["precision"]["popular"] == pytest.approx(0.193, abs=0.003)
    assert result["precision"]["picture"] == pytest.approx(0.199, abs=0.003)
    assert result["precision"]["random"] == pytest.approx(0.003, abs=0.001)
    assert 0 < result["gain"]["picture"]["low"] < 0.03 < result["gain"]["picture"]["high"]
    assert result["picture_by_k"][25 - 1] == pytest.approx(0.181, abs=0.003)
    assert result["picture_by_k"][1628 - 1] == pytest.approx(0.193, abs=0.001)


def test_group_accuracy_on_real_faces_matches_the_reference(data):
    result = as_json("groups", data / "genres/groups.csv", "--k", 281)

    assert result["accuracy"]["picture"] == pytest.approx(0.453, abs=0.01)
    assert result["accuracy"]["random"] == pytest.approx(1 / 3)


def test_the_report_holds_both_experiments(radio):
    options = "--groups", radio / "groups.csv", "--report", radio / "report.html"
    result = evaluate("picture", radio / "playcounts.tsv", *options)

    for text in (result.stdout, (radio / "report.html").read_text(encoding="utf-8")):
        assert "Precision@20" in text
        assert "Accuracy" in text
    assert (radio / "report.html").read_bytes().count(b"<svg") == 4
    assert "k is 99, not 250" in result.stderr


def test_another_descriptor_and_the_shuffled_control_can_be_chosen(radio):
    result = as_json("groups", radio / "groups.csv", "--descriptor", "eh", "--k", 5, "--shuffle")
    assert (result["descriptor"], result["k"], len(result["picture_by_k"])) == ("eh", 5, 99)
    assert result["shuffled"]


def test_unusable_avatars_are_counted_and_left_out(radio):
    missing, flat, broken, *others = sorted((radio / "avatars").iterdir())
    missing.unlink()
    Image.new("RGB", (64, 64), "teal").save(flat)
    broken.write_bytes(broken.read_bytes()[:700])
    for sharers in (others[:GENERIC_AVATAR_USERS], others[1 - GENERIC_AVATAR_USERS :]):
        for path in sharers:
            path.write_bytes(sharers[0].read_bytes())

    result = evaluate("groups", radio / "groups.csv", "--json")

    report = json.loads(result.stdout)
    assert report["avatars"] == {"usable": 77, "missing": 1, "generic": 21, "unreadable": 1}
    assert report["share_without_usable_avatar"] == pytest.approx(0.23)
    assert broken.name in result.stderr


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("ann,Air,9\nbob,Air,9", [], "2 have no file"),
        ("sim-00001,Air,5", [], "more than 5 times"),
        ("sim-00001,Air,9", ["--descriptor", "surf"], "no descriptor 'surf'"),
        ("sim-00001,Air,9", ["--report", "absent/report.html"], "a folder that exists"),
        ("sim-00001,Air,9", ["--report", "plays.csv"], "overwrite"),
    ],
)
def test_bad_input_is_refused_with_its_cause(radio, rows, options, cause):
    (radio / "plays.csv").write_text(f"user,artist,plays\n{rows}\n")
    result = evaluate("picture", radio / "plays.csv", *options, cwd=radio, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr


def test_colour_sift_can_be_evaluated(tmp_path):
    SimulatedCommunity.generate(listeners=12).write(tmp_path)
    result = as_json("groups", tmp_path / "groups.csv", "--descriptor", "sift", "--k", 3)
    assert (result["descriptor"], result["scored_users"]) == ("sift", 12)
