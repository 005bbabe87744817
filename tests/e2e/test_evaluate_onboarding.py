import json

import pytest

from firstspin.simulation import SimulatedCommunity
from tests.support import firstspin

pytestmark = pytest.mark.slow


def evaluate(file, *options, **how):
    return firstspin("evaluate", "onboarding", file, *options, **how)


def test_the_screens_beat_the_chart_on_users_that_they_were_not_tuned_on(data):
    result = json.loads(
        evaluate(data / "lastfm-2k/user_artists.dat", "--folds", "0,1", "--json").stdout
    )
    methods = result["methods"]
    for method, reference in {"none": 0.114, "chart": 0.172, "ceiling": 0.303}.items():
        assert methods[method]["precision"]["value"] == pytest.approx(reference, abs=0.012)
    assert methods["onboarding"]["gain"]["value"] >= 0.1
    assert (
        methods["onboarding"]["picked_someone"]["low"] > methods["chart"]["picked_someone"]["value"]
    )


def test_a_telling_picture_adds_to_a_short_screen_and_the_report_says_so(tmp_path):
    SimulatedCommunity.generate(listeners=200, picture_signal=1).write(tmp_path)
    options = (
        "--avatars",
        "avatars",
        "--screens",
        1,
        "--size",
        2,
        "--folds",
        0,
        "--report",
        "r.html",
    )
    result = json.loads(evaluate("playcounts.tsv", *options, "--json", cwd=tmp_path).stdout)
    assert result["picture_gain"]["low"] > 0
    assert "40 users of playcounts.tsv" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_users_with_one_like_cannot_be_scored(tmp_path):
    rows = "".join(f"{user},Air,9\n" for user in range(10))
    (tmp_path / "plays.csv").write_text(f"user,artist,plays\n{rows}")
    result = evaluate(tmp_path / "plays.csv", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "no user of these folds has two likes" in result.stderr
