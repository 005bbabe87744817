import pandas
import polars as pl
import pytest

from firstspin.errors import InputError
from firstspin.readers import ReadOptions
from firstspin.recommender import Recommender

SCENES = {
    "calm": ["Air", "Björk", "The xx", "Low"],
    "loud": ["Slayer", "Metallica", "Anthrax", "Sepultura"],
}


@pytest.fixture(scope="module")
def frame():
    """Each listener likes all of one scene but one artist. More are loud."""
    rows = [
        (f"{scene}-{listener}", artist, 10)
        for scene, listeners in (("calm", 12), ("loud", 20))
        for listener in range(listeners)
        for place, artist in enumerate(SCENES[scene])
        if place != listener % 4
    ]
    return pl.DataFrame(rows, ["user", "artist", "plays"], orient="row")


@pytest.fixture(scope="module")
def recommender(frame):
    return Recommender.fit(frame)


def names(items):
    return [item.artist for item in items]


def test_a_user_is_given_what_their_scene_likes(recommender):
    [first] = recommender.recommend("calm-1", n=1)
    assert first.artist == "Björk"
    assert first.reason.startswith("Because you like")


def test_a_newcomer_gets_the_chart_until_they_pick(recommender):
    assert set(names(recommender.recommend(n=4))) == set(SCENES["loud"])
    listed = names(recommender.recommend(picks="xx, the", dislikes=["LOW"]))
    assert set(listed[:2]) == {"Air", "Björk"}
    assert set(listed[2:]) == set(SCENES["loud"])


def test_similar_artists_share_fans(recommender):
    assert set(names(recommender.similar("air"))) == {"Björk", "The xx", "Low"}


def test_onboarding_spreads_and_then_closes_in(recommender):
    first = recommender.onboarding(n=3)
    [calm] = set(first) & set(SCENES["calm"])
    assert set(recommender.onboarding(seen=first, picks=[calm], n=3)) == {*SCENES["calm"]} - {calm}


def test_a_file_gives_what_its_frame_gives(frame, recommender, tmp_path):
    frame.write_csv(tmp_path / "plays.csv")
    from_file = Recommender.fit(str(tmp_path / "plays.csv"))
    assert from_file.recommend("calm-0") == recommender.recommend("calm-0")


def test_a_pandas_frame_gives_the_same(frame, recommender):
    fitted = Recommender.fit(pandas.DataFrame(frame.to_dict(as_series=False)))
    assert fitted.recommend("calm-0") == recommender.recommend("calm-0")


def test_tags_bring_in_an_artist_with_no_fans(frame, tmp_path):
    (tmp_path / "catalog.csv").write_text("artist,tags\nAir,downtempo\nZero 7,downtempo\n")
    history = frame.vstack(
        pl.DataFrame({"user": "x", "artist": "Zero 7", "plays": 1}).cast(frame.schema)
    )
    assert "Zero 7" not in names(Recommender.fit(history).similar("Air"))
    assert "Zero 7" in names(
        Recommender.fit(history, catalog=tmp_path / "catalog.csv").similar("Air")
    )


def test_unknown_names_are_refused_with_a_hint(recommender):
    with pytest.raises(InputError, match="no artist 'Metalica': the closest are 'Metallica'"):
        recommender.recommend(picks=["Metalica"])
    with pytest.raises(InputError, match="no user 'calm-99'"):
        recommender.recommend("calm-99")


def test_a_history_without_likes_says_what_to_change(frame):
    with pytest.raises(InputError, match=r"more than 10 times.*like_after"):
        Recommender.fit(frame, options=ReadOptions(like_after=10))


def test_a_broken_row_is_not_dropped_in_silence(tmp_path):
    (tmp_path / "plays.csv").write_text("user,artist,plays\na,Air,9\nb,Air,9\nc,Low,many\n")
    with pytest.warns(UserWarning, match="skipped 1 rows.*line 4"):
        Recommender.fit(tmp_path / "plays.csv")
