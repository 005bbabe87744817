import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstspin.arrays import Ragged, numbers
from firstspin.models.evidence import Evidence
from firstspin.radio.onboarding import ListenerSample

POP, METAL, JAZZ = range(30), range(30, 60), range(60, 90)


@pytest.fixture(scope="module")
def likes():
    """Each listener likes half of one scene. Pop fills the chart."""
    random = np.random.default_rng(0)
    scenes = [POP] * 150 + [METAL] * 80 + [JAZZ] * 50
    return Ragged.of(random.choice(scene, 15, replace=False) for scene in scenes)


def screen(likes, n=12, seen=(), suited=(), **said):
    fans = numbers(np.bincount(likes.values))
    scores = np.float32(fans)
    scores[list(suited)] *= 20
    evidence = Evidence(**{kind: numbers(artists) for kind, artists in said.items()})
    welcome = np.ones(len(fans), bool)
    return ListenerSample.of(likes).screen(evidence, numbers(seen), scores, fans, welcome, n)


def by_scene(artists):
    return [int(np.isin(artists, scene).sum()) for scene in (POP, METAL, JAZZ)]


def test_a_first_screen_has_something_for_every_taste(likes):
    assert min(by_scene(screen(likes))) >= 2


@pytest.mark.parametrize("kind", ["picked", "liked"])
def test_a_pick_or_a_like_draws_the_screen_to_its_scene(likes, kind):
    assert by_scene(screen(likes, n=6, **{kind: [60]})) == [0, 0, 6]


@pytest.mark.parametrize("kind", ["seen", "disliked"])
def test_a_scene_that_was_passed_over_gives_way(likes, kind):
    assert by_scene(screen(likes, n=6, **{kind: POP[:15]}))[0] == 0


def test_the_rankers_scores_sway_the_screen_as_a_picture_would(likes):
    assert by_scene(screen(likes, n=6))[2] < 3 < by_scene(screen(likes, n=6, suited=JAZZ))[2]


def test_picks_cannot_single_out_one_listener_and_show_the_rest_of_their_likes(likes):
    rare = range(90, 100)
    rows = np.split(likes.values, np.cumsum(likes.lengths)[:-1])
    with_one_more = Ragged.of([*rows, [*POP[:10], *METAL[:10], *rare]])
    offered = screen(with_one_more, picked=[*POP[:10], *METAL[:10]])
    assert not np.isin(offered, rare).any()


artists = st.lists(st.integers(0, 11), unique=True, max_size=6)


@given(
    st.lists(st.lists(st.integers(0, 14), unique=True), max_size=15),
    st.tuples(artists, artists, artists, artists, artists),
    st.integers(1, 14),
)
def test_a_screen_is_as_full_as_it_can_be_of_artists_that_may_be_offered(rows, barred, n):
    """The sample may be empty, and may hold artists that are newer than the chart."""
    picked, liked, disliked, seen, withdrawn = map(numbers, barred)
    likes = Ragged.of(rows)
    fans = numbers(np.bincount(likes.values, minlength=12)[:12])
    evidence = Evidence(picked=picked, liked=liked, disliked=disliked)
    welcome = ~np.isin(np.arange(12), withdrawn)
    with np.errstate(all="raise"):
        offered = ListenerSample.of(likes).screen(
            evidence, seen, np.float32(fans), fans, welcome, n
        )
    may_be_offered = set(range(12)).difference(*barred)
    assert set(offered.tolist()) <= may_be_offered
    assert len(offered) == len(set(offered.tolist())) == min(n, len(may_be_offered))
