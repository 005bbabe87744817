"""The hybrid ranker and what a radio asks of it, in a town of two scenes."""

import json
import time
from itertools import pairwise

import pytest

from tests.support.system import names

METAL = [f"Metal {number}" for number in range(12)]
SOUL = [f"Soul {number}" for number in range(12)]
DAY = 86_400


@pytest.fixture(scope="module")
def radio(embedded, tmp_path_factory):
    """Soul is the more popular, and within a scene the lower numbers are."""
    for scene, listeners in ((METAL, 30), (SOUL, 50)):
        embedded.totals(
            [
                {"user": f"{scene[0]} fan {fan}", "artist": artist, "plays": 10}
                for fan in range(listeners)
                for artist in scene[: 3 + fan % 10]
            ]
        )
    soon, past = (time.strftime("%Y-%m-%d", time.gmtime(time.time() + d * DAY)) for d in (9, -9))
    rows = ["artist,city,tags,track,show_time,venue,show_city"]
    for scene, tag in ((METAL, "metal"), (SOUL, "soul")):
        rows += [f"{artist},,{tag},{artist} song {n},,," for artist in scene for n in range(3)]
    rows += [
        "Unheard,Detroit,Metal|doom,Demo,,,",
        "Soul 9,Detroit,,,,,",
        f"Soul 0,,,,{soon},The Hall,Detroit",
        f"Metal 4,Oslo,,,{soon},The Pit,Detroit",
        f"Metal 5,Oslo,,,{past},The Pit,Detroit",
    ]
    file = tmp_path_factory.mktemp("catalog") / "catalog.csv"
    file.write_text("\n".join(rows))
    assert json.loads(embedded.command("catalog", file, "--json").stdout)["artists"] == 25
    return embedded


@pytest.fixture(scope="module")
def untrained_lists(radio):
    radio.like("early", "Metal 1")
    return radio.recommendations("early", n=5)


@pytest.fixture(scope="module")
def trained(radio, untrained_lists):
    radio.command("train")
    radio.like("headbanger", "Metal 1")
    return radio


def test_one_like_is_used_before_any_training(untrained_lists):
    assert (untrained_lists["source"], untrained_lists["model_version"]) == ("hybrid", None)
    assert set(names(untrained_lists)) <= set(METAL) - {"Metal 1"}
    assert untrained_lists["items"][0]["reason"] == "Because you like Metal 1"


def test_a_new_like_changes_the_very_next_read_with_no_refit(trained):
    before = trained.recommendations("ann", n=3)
    trained.like("ann", "Metal 2")
    after = trained.recommendations("ann", n=3)
    assert set(names(before)) <= set(SOUL)
    assert set(names(after)) <= set(METAL)
    assert before["model_version"] == after["model_version"] is not None


def test_picks_and_plays_short_of_a_like_count_too(trained):
    trained.call("PUT", "/v1/users/bob/picks", 204, json=["metal 0"])
    trained.listens([{"user": "cy", "artist": "Metal 0"}] * 3)
    for user, verb in (("bob", "picked"), ("cy", "play")):
        assert trained.recommendations(user)["items"][0]["reason"] == f"Because you {verb} Metal 0"
    assert "Metal 0" not in names(trained.recommendations("bob"))
    trained.call("PUT", "/v1/users/bob/picks", 204, json=[])
    assert trained.recommendations("bob")["source"] == "popular"


def test_an_artist_nobody_has_played_is_reached_through_tags(trained):
    assert "Unheard" in names(trained.recommendations("headbanger", n=100))
    assert "Unheard" not in names(trained.recommendations("nobody", n=100))


def test_a_dislike_removes_an_artist_until_it_is_taken_back(trained):
    trained.like("di", "Metal 1")
    trained.call("PUT", "/v1/users/di/dislikes/metal 0", 204)
    assert trained.profile("di")["dislikes"] == ["Metal 0"]
    assert "Metal 0" not in names(trained.recommendations("di", n=100))
    assert "Metal 0" not in names(trained.get("/v1/users/di/radio", n=100))
    trained.call("DELETE", "/v1/users/di/dislikes/Metal 0", 204)
    assert "Metal 0" in names(trained.recommendations("di"))


def test_exclusions_and_tags_filter_one_request(trained):
    listed = names(trained.recommendations("headbanger", tag="SOUL", exclude=["Soul 0", "Nobody"]))
    assert set(listed) == set(SOUL[1:])


@pytest.mark.parametrize(
    "options", [{}, {"discovery": 0.3}, {"city": "Detroit", "local_share": 0.3}]
)
def test_pages_join_up_without_repeats(trained, options):
    pages = [trained.recommendations("headbanger", n=7, offset=at, **options) for at in (0, 7, 14)]
    whole = names(trained.recommendations("headbanger", n=21, **options))
    assert [artist for page in pages for artist in names(page)] == whole
    assert len(set(whole)) == 21


def test_discovery_reserves_places_for_the_long_tail(trained):
    chart = trained.recommendations("nobody", n=100, model="popular")["items"]
    fans = {item["artist"]: item["score"] for item in chart}
    # The tail is the least liked artists, who together have a third of all likes.
    rare = {
        a for a in fans if sum(n for n in fans.values() if n < fans[a]) < sum(fans.values()) / 3
    }

    def rare_among(discovery):
        return len(rare & {*names(trained.recommendations("nobody", n=4, discovery=discovery))})

    assert (rare_among(0), rare_among(0.5)) == (0, 2)


def test_a_withdrawn_or_unplayable_artist_leaves_every_answer_at_once(trained):
    def answers():
        paths = ["users/nobody/recommendations", "users/headbanger/radio", "artists/Soul 1/similar"]
        paths.append("users/nobody/shows")
        return [
            names(trained.get(f"/v1/{p}", n=100, **({"city": "Detroit"} if "shows" in p else {})))
            for p in paths
        ]

    assert all("Soul 0" in answer for answer in answers())
    trained.call("PUT", "/v1/withdrawn/Soul 0", 204)
    trained.call("POST", "/v1/catalog", 204, json=[{"artist": "Soul 0", "playable": True}])
    assert not any("Soul 0" in answer for answer in answers())
    trained.call("DELETE", "/v1/withdrawn/Soul 0", 204)
    for playable in (False, True):
        trained.call("POST", "/v1/catalog", 204, json=[{"artist": "Soul 0", "playable": playable}])
        assert all(("Soul 0" in answer) == playable for answer in answers())


def test_similar_artists_are_of_the_same_scene(trained):
    similar = names(trained.get("/v1/artists/metal 3/similar", n=5))
    assert len(similar) == 5
    assert set(similar) <= set(METAL) - {"Metal 3"}
    trained.call("GET", "/v1/artists/Nobody/similar", 404)


def test_a_city_gives_those_from_there_or_about_to_play_there(trained):
    local = trained.recommendations("headbanger", city="detroit")
    assert set(names(local)) == {"Unheard", "Soul 9", "Soul 0", "Metal 4"}
    assert names(local)[0] == "Metal 4"
    mixed = trained.recommendations("headbanger", n=6, city="Detroit", local_share=0.5)
    assert len(set(names(mixed)) & set(names(local))) >= 3
    assert len(set(names(mixed)) - set(names(local))) >= 2


def test_upcoming_shows_are_ranked_for_the_listener(trained):
    trained.call("GET", "/v1/users/headbanger/shows", 422)
    trained.call("PATCH", "/v1/users/headbanger", json={"city": "Detroit"})
    assert names(trained.get("/v1/users/headbanger/shows")) == ["Metal 4", "Soul 0"]
    assert names(trained.get("/v1/users/nobody/shows", city="Detroit")) == ["Soul 0", "Metal 4"]


def test_the_queue_mixes_kinds_without_recent_tracks_or_an_artist_twice_running(trained):
    trained.like("ed", "Metal 0", "Metal 1")
    heard = []
    for _ in range(4):
        queue = trained.get("/v1/users/ed/radio", n=10, city="Detroit")["items"]
        tracks = [item["track"] for item in queue]
        assert len(set(tracks) - {None} - {item["track"] for item in heard}) == 10
        assert all(a["artist"] != b["artist"] for a, b in pairwise(heard[-1:] + queue))
        assert heard or {item["kind"] for item in queue} == {"liked", "recommended", "local"}
        heard += queue[:3]
        trained.listens(
            [
                {"user": "ed", "artist": item["artist"], "track": item["track"], "listened_at": at}
                for at, item in enumerate(heard)
            ]
        )


def test_an_operator_can_roll_back_pin_and_unpin(trained):
    def served():
        return trained.recommendations("headbanger")["model_version"]

    newest = json.loads(trained.command("train", "--json").stdout)["serving"]
    assert served() == newest
    trained.command("model", "rollback")
    assert served() == newest - 1
    for _ in range(6):
        trained.call("POST", "/v1/models")
    assert served() == newest - 1
    assert "pinned" in trained.command("model", "list").stdout
    assert "no model" in trained.command("model", "pin", newest, check=False).stderr
    trained.command("model", "unpin")
    assert served() >= newest + 6
