"""A skip is never a play, and is there for those who ask."""

import polars as pl

from firstspin.readers import SCHEMA_WITH_SKIPS, playcounts, read

LOG = "artist,ms_played,skipped,track\nAir,29999,,\nAir,30000,no,\nMuse,90000,TRUE,\nAir,,,\n"


def test_a_skip_is_not_a_play(write):
    history = read(write(LOG))
    assert playcounts(history).rows() == [("ann", "Air", 2, None)]
    assert history.skipped == {"under 30 s": 1, "skipped": 1}


def test_skips_are_given_when_asked_for_and_move_no_plays_number(write):
    history = read(write(LOG))
    rows = pl.concat(history.batches(skips=True))
    assert rows.schema == SCHEMA_WITH_SKIPS
    assert rows.select("ms_played", "skipped", "row").rows() == [
        (29_999, True, -1),
        (30_000, False, 0),
        (90_000, True, -2),
        (None, False, 1),
    ]
    assert pl.concat(history.batches())["row"].to_list() == [0, 1]
