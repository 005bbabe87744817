import polars as pl

from firstspin.models.interactions import Interactions

FRAME = pl.DataFrame(
    {
        "user": ["bo", "al", "al", "bo"],
        "artist": ["Low", "Low", "Air", "311"],
        "plays": [6, 5, 40, 1],
        "rating": [None, 2.0, 5.0, None],
    }
)


def test_a_frame_is_numbered_by_name_whatever_its_order():
    for frame in FRAME, FRAME.reverse():
        table = Interactions.from_frame(frame)
        assert (table.users.names, table.items.names) == (["al", "bo"], ["311", "Air", "Low"])
        assert table.plays.toarray().tolist() == [[0, 40, 5], [1, 0, 6]]
        assert table.ratings.toarray().tolist() == [[0, 5, 2], [0, 0, 0]]


def test_likes_follow_the_like_rule_and_leave_the_playcounts_alone():
    table = Interactions.from_frame(FRAME)
    assert table.likes.toarray().tolist() == [[0, 1, 0], [0, 0, 1]]
    assert table.plays.nnz == 4
    assert Interactions.from_frame(FRAME, like_after=0).community.fans.tolist() == [1, 1, 2]


def test_tracks_of_one_name_by_two_artists_are_two_items():
    table = Interactions.from_frame(FRAME.with_columns(track=pl.lit("Intro")))
    assert table.items.names == ["311\tIntro", "Air\tIntro", "Low\tIntro"]


def test_some_users_keep_their_rows_and_all_items():
    table = Interactions.from_frame(FRAME).of_users([1])
    assert (table.users.names, table.shape, table.community.listeners) == (["bo"], (1, 3), 1)
    assert table.evidence(0).liked.tolist() == [2]


def test_a_huge_playcount_is_still_a_like():
    assert Interactions.from_frame(FRAME.with_columns(plays=pl.lit(3 * 10**9))).likes.nnz == 4


def test_an_empty_table_has_no_listeners():
    assert Interactions.from_numbers([], [], []).community.listeners == 0
