import numpy as np
import polars as pl
import pytest

from firstspin.errors import InputError
from firstspin.evaluation.live.windows import DAY
from firstspin.evaluation.replay import log as replay_log
from firstspin.evaluation.replay.log import Log, steps
from firstspin.readers import SCHEMA_WITH_SKIPS


def rows(**columns):
    return pl.concat(
        [pl.DataFrame(schema=SCHEMA_WITH_SKIPS), pl.DataFrame(columns)], how="diagonal_relaxed"
    )


@pytest.fixture
def listens():
    rng, count = np.random.default_rng(0), 20_000
    return rows(
        user=[f"u{n}" for n in rng.integers(40, size=count)],
        artist=[f"a{n}" for n in rng.integers(300, size=count)],
        time=600.0 * rng.integers(1_440, size=count),  # ten days, with many ties
    )


def outline(frame, folder):
    folder.mkdir()
    log = Log(frame.iter_slices(3_000), folder)
    return [
        (step.refit, step.visits, step.listens.select("time", "user", "artist").rows())
        for step in steps(log.frames(), DAY, train_every=3_600)
    ]


def test_the_steps_depend_on_neither_the_files_order_nor_what_fits_in_memory(
    listens, tmp_path, monkeypatch
):
    whole = outline(listens, tmp_path / "whole")
    assert [row for *_, own in whole for row in own] == sorted(
        listens.select("time", "user", "artist").rows()
    )
    monkeypatch.setattr(replay_log, "ROWS_IN_MEMORY", 1_000)
    assert outline(listens.sort("time", descending=True), tmp_path / "newest") == whole
    assert outline(listens.sort("user"), tmp_path / "grouped") == whole


def test_a_user_is_served_once_a_day_before_any_of_that_days_listens(listens, tmp_path):
    first = listens.group_by("user", day=pl.col("time") // DAY).agg(pl.min("time"))
    visits, heard = [], set()
    for _, visitors, own in outline(listens, tmp_path / "log"):
        assert not heard & {(user, at // DAY) for user, at in visitors}
        visits += visitors
        heard |= {(user, at // DAY) for at, user, _ in own}
    assert sorted(visits) == sorted(first.select("user", "time").rows())


def test_one_listen_far_in_the_future_does_not_move_the_logs_end(listens, tmp_path):
    stray = rows(user=["u0"], artist=["a0"], time=[900.0 * DAY])
    log = Log([listens, stray], tmp_path)
    assert 9 * DAY < log.end < 10 * DAY
    assert sum(map(len, log.frames())) == len(listens) + 1


def test_totals_and_listens_without_a_time_have_no_place(tmp_path):
    untimed = rows(user=["u", "u"], artist=["a", "b"], time=[None, 5.0], plays=[None, 9])
    with pytest.raises(InputError, match="have a time"):
        Log([untimed], tmp_path)
    log = Log([untimed, rows(user=["u"], artist=["a"], time=[7.0])], tmp_path)
    assert (log.listens, log.left_out, log.start) == (1, 2, 7.0)


def test_tracks_that_begin_at_one_time_take_turns_unless_they_are_one_track(tmp_path):
    listens = rows(
        user=["ann"] * 5 + ["bob"] * 2,
        artist=["Air"] * 7,
        track=["Alone", "La Femme", "la  femme", "Talisman", None, "Talisman", None],
        time=[0.0] + [60.0] * 6,
    )
    [frame] = Log([listens], tmp_path).frames()
    turns = {(user, track): turn for user, track, turn in frame["user", "track", "turn"].rows()}
    assert turns["ann", "Alone"] == 0
    assert turns["ann", "La Femme"] == turns["ann", "la  femme"]
    assert len({turns["ann", track] for track in ("La Femme", "Talisman", None)}) == 3
    assert {turns["bob", "Talisman"], turns["bob", None]} == {0, 1}
