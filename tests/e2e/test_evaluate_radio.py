import json

import numpy as np
import polars as pl
import pytest

from firstspin import readers
from firstspin.evaluation.radio.baselines import BASELINES, Baselines
from firstspin.evaluation.radio.logs import Logs
from firstspin.listen_log import How
from firstspin.models.tracks.moments import Moment
from firstspin.simulation import SimulatedCommunity, simulated_sessions
from tests.support import firstspin
from tests.support.logs import DAY, NOW, facts_of, log_of


@pytest.fixture(scope="module")
def sessions():
    return simulated_sessions(SimulatedCommunity.generate(40, artists=60), 40, days=12, end=1.7e9)


def test_the_command_compares_the_served_ranker_with_every_baseline(sessions, tmp_path):
    file, report = tmp_path / "<i>.csv", tmp_path / "radio.html"
    sessions.write_csv(file)
    options = "--folds", "1", "--moments", 10, "--json", "--report", report
    result = firstspin("evaluate", "radio", file, *options)
    whole, *parts = json.loads(result.stdout)["sections"]
    assert list(whole["models"]) == ["served", *BASELINES]
    assert whole["users"] == 8
    assert sum(part["moments"] for part in parts) == whole["moments"]
    served, chart = (whole["models"][name]["next"] for name in ("served", "chart"))
    assert served["high"] > served["value"] > chart["value"]
    assert "On &lt;i&gt;.csv, the served ranker" in report.read_text()
    assert "skipped" not in result.stderr


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("user,artist,track,plays\nann,Air,Run,3", "a time and a track"),
        ("user,artist,track,time\nann,Air,Run,1700000000", "needs 5 users"),
        ("user,artist,track,time\n" + "\n".join(f"{u},A,T,1700000000" for u in "abcde"), "week"),
    ],
)
def test_a_log_that_cannot_be_scored_is_refused_with_the_cause(tmp_path, text, complaint):
    (tmp_path / "log.csv").write_text(text)
    result = firstspin("evaluate", "radio", tmp_path / "log.csv", check=False)
    assert result.returncode
    assert complaint in result.stderr


def test_order_repeats_and_spelling_make_no_difference_to_the_logs(sessions, tmp_path):
    respelled = sessions.head(300).with_columns(pl.col("artist", "track").str.to_uppercase())
    sessions.write_csv(tmp_path / "clean.csv")
    pl.concat([sessions, respelled]).reverse().write_csv(tmp_path / "messy.csv")
    clean, messy = (Logs.read(readers.read(tmp_path / f"{n}.csv")) for n in ("clean", "messy"))
    assert sum(map(len, clean.logs)) == len(sessions)
    for ours, theirs in zip(clean.logs, messy.logs, strict=True):
        assert ours.tolist() == theirs.tolist()
    skips = sum(np.count_nonzero(log["how"]) for log in clean.logs)
    assert skips == (sessions["ms_played"] < 30_000).sum()


def test_the_truth_leaves_out_skips_repeats_and_what_was_just_started():
    past = np.concatenate([log_of([5, 40], end=NOW - DAY), log_of([10], How.SKIPPED, end=NOW - 60)])
    soon = log_of([10, 20, 5, 5, *range(100, 112)], [0, How.SKIPPED, *[0] * 14], end=NOW + 9_000)
    moment = Moment(past, NOW, np.concatenate([soon, log_of([300], end=NOW + 8 * DAY)]))
    assert moment.next_tracks() == [5, *range(100, 109)]
    assert set(moment.week()) == {10, 5, *range(100, 112)}
    assert np.flatnonzero(~moment.new_artists(60)).tolist() == [0, 4]


def test_each_baseline_finds_what_its_name_says():
    others = [log_of([10, 500]), log_of([10, 500, 11]), *[log_of([300])] * 3]
    long_ago = log_of([20, 30, 30, 30], end=NOW - 90 * DAY)
    past = np.concatenate([long_ago, log_of([10, 40], end=NOW - DAY), log_of([10], end=NOW - 60)])
    scores = Baselines(others, facts_of(60)["artist"]).scores(past, NOW)
    assert {40, 500} <= set(np.flatnonzero(by_sessions := scores.pop("session-neighbors")))
    assert by_sessions[300] == 0
    best = {name: next(t for t in np.argsort(-own) if t != 10) for name, own in scores.items()}
    assert best == {
        "chart": 300,
        "others-rules": 500,
        "user-neighbors": 500,
        "recent-artists": 11,
        "most-played": 30,
        "act-r": 40,
        "own-rules": 40,
        "fixed-sum": 500,
    }
