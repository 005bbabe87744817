"""The radio, played as real players play it."""

import socket
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support import COMMAND, environment
from tests.support.closed_loop import listen_of
from tests.support.radio import broken_rules
from tests.support.system import KEY, READ_KEY, System, eventually, names

SCENES = {tag: [f"{tag.title()} {n}" for n in range(30)] for tag in ("metal", "soul", "jazz")}
METAL, SOUL, JAZZ = SCENES.values()
LOCAL = [*METAL[20:], *SOUL[20:]]


def tracks_of(artist):
    return [
        {
            "title": f"Song {n}",
            "track_id": f"{artist}/{n}",
            "album": f"LP {n // 4}",
            "explicit": n % 2 == 0,
            "uri": f"file:///music/{n}.mp3",
        }
        for n in range(8)
    ]


def add_to_catalog(system, entries):
    assert system.http.post("/v1/catalog", json=entries).is_success


@pytest.fixture(scope="module")
def radio(embedded):
    """Soul is the most popular. No track of jazz is in the catalogue."""
    embedded.totals(
        [
            {"user": f"{scene[0]} fan {fan}", "artist": artist, "plays": 10}
            for scene, fans in ((METAL, 40), (SOUL, 80), (JAZZ, 20))
            for fan in range(fans)
            for artist in scene[: 5 + fan * 7 % 26]
        ]
    )
    entries = [
        {"artist": artist, "tags": [tag], "city": "Oslo" if artist in LOCAL else None}
        | ({} if tag == "jazz" else {"tracks": tracks_of(artist)})
        for tag, scene in SCENES.items()
        for artist in scene
    ]
    add_to_catalog(embedded, entries)
    embedded.command("train")
    return embedded


def answer(system, user, key=None, status=200, **options):
    headers = {"Idempotency-Key": key} if key else {}
    path = f"/v1/users/{user}/radio/next"
    return system.call("POST", path, status, params=options, headers=headers)


def take(system, user, n=1, key=None, **options):
    return answer(system, user, key, n=n, **options)["items"]


def play(system, user, tracks, skips=lambda item: False, **options):
    """With two tracks prefetched, as Liquidsoap plays."""
    heard = take(system, user, 2, **options)
    for turn in range(tracks):
        heard += take(system, user, **options)
        system.listens([listen_of(user, heard[turn], not skips(heard[turn]))])
    return heard[:tracks]


def titles(items):
    return [(item["artist"], item["track"]) for item in items]


def assert_no_rule_is_broken(items):
    albums = [e["track"] and (e["artist"], int(e["track"].split()[-1]) // 4) for e in items]
    tracks = [(*title, album) for title, album in zip(titles(items), albums, strict=True)]
    assert not any(broken_rules(tracks[:at], track) for at, track in enumerate(tracks))
    assert not any(item["relaxed"] for item in items)


def test_a_player_that_prefetches_breaks_no_rule(radio):
    heard = play(radio, "ana", 60)
    assert_no_rule_is_broken(heard)
    assert heard[0]["uri"].startswith("file:///music/")
    assert heard[0]["track_id"].startswith(heard[0]["artist"])


def test_previewing_one_track_and_reporting_it_by_id_gives_a_mix_with_no_repeat(radio):
    radio.like("bo", *SOUL[:15])
    heard = []
    for _ in range(60):
        [item] = radio.get("/v1/users/bo/radio", n=1, listed=True)["items"]
        radio.listens([{"user": "bo", "artist": item["artist"], "track_id": item["track_id"]}])
        heard.append(item)
    assert_no_rule_is_broken(heard)
    kinds = Counter(item["kind"] for item in heard)
    assert kinds == pytest.approx({"liked": 30, "recommended": 30}, abs=2)


def test_a_preview_is_what_comes_next_and_remembers_nothing(radio):
    preview = radio.get("/v1/users/cy/radio")["items"]
    radio.call("GET", "/v1/users/cy", 404)
    assert not any("ticket" in item for item in preview)
    assert titles(take(radio, "cy", 10)) == titles(preview)
    assert not set(titles(radio.get("/v1/users/cy/radio")["items"])) & set(titles(preview))


def test_an_artist_who_is_always_skipped_goes_away_and_is_no_favourite(radio):
    heard = play(radio, "di", 40, skips=lambda item: item["artist"] == "Soul 0")
    assert names({"items": heard}).count("Soul 0") == 1
    assert "Soul 0" not in radio.profile("di")["playcounts"]


def test_skips_tell_which_kind_of_listener_a_newcomer_is(radio):
    heard = play(radio, "ed", 24, skips=lambda item: item["artist"] not in METAL)
    assert heard[0]["artist"] in SOUL
    assert sum(item["artist"] in METAL for item in heard[-12:]) >= 10


def test_whoever_skips_everything_never_hears_a_track_twice(radio):
    heard = play(radio, "flo", 200, skips=lambda _: True, listed=True)
    assert_no_rule_is_broken(heard)


def test_picks_with_no_tracks_are_played_and_outlast_what_the_radio_chose(radio):
    radio.call("PUT", "/v1/users/gus/picks", 204, json=JAZZ[:3])
    heard = play(radio, "gus", 200)
    assert all(item["artist"] in JAZZ and item["track"] is None for item in heard[:15])
    assert len(set(names(radio.recommendations("gus", n=10))) & set(JAZZ)) > 5


def test_the_few_artists_with_tracks_do_not_take_the_whole_queue(radio):
    queue = radio.get("/v1/users/hal/radio", n=20, tag="jazz")["items"]
    add_to_catalog(radio, [{"artist": a, "tracks": tracks_of(a)[:5]} for a in JAZZ[-2:]])
    after = radio.get("/v1/users/hal/radio", n=20, tag="jazz")["items"]
    assert len(set(names({"items": after}))) == len(queue) == 20


def test_every_one_of_a_hundred_tracks_is_played_before_any_comes_again(radio):
    songs = [f"Song {n}" for n in range(100)]
    add_to_catalog(radio, [{"artist": "Prolific", "tags": ["solo"], "tracks": songs}])
    queue = take(radio, "ida", 101, tag="solo")
    assert sorted(item["track"] for item in queue[:100]) == sorted(songs)
    assert [queue[at]["relaxed"] for at in (0, 1, 99, 100)] == [
        [],
        ["running"],
        ["artist", "running"],
        ["artist", "running", "repeat"],
    ]


def test_each_option_takes_effect(radio):
    def artists(**options):
        return {item["artist"] for item in take(radio, f"station:{options}", 20, **options)}

    assert artists(tag="METAL") <= set(METAL)
    assert {"Metal 7"} < artists(artist="metal 7") <= set(METAL)
    assert artists(city="oslo", local_share=1) <= set(LOCAL)
    assert len(artists(city="Oslo") & set(LOCAL)) >= 4
    assert artists(exclude=SOUL[:5]).isdisjoint(SOUL[:5])
    assert artists(discovery=1).isdisjoint(SOUL[:15])
    assert artists() >= set(SOUL[:5])
    clean = take(radio, "jo", 20, explicit=False, listed=True)
    assert {int(item["track"][-1]) % 2 for item in clean} == {1}


def test_a_seeded_station_plays_its_seed_first_and_not_the_listeners_favourites(radio):
    radio.like("kit", *SOUL[:15])
    heard = play(radio, "kit", 30, artist="Metal 7")
    assert heard[0]["artist"] == "Metal 7"
    assert {item["artist"] for item in heard} <= set(METAL)
    assert heard[1]["reason"] == "Similar to Metal 7"


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"mood": "calm"}, "mood"),
        ({"artist": ["Metal 1", "Nobody"]}, "Nobody"),
        ({"artist": "Metal 1", "exclude": "Metal 1"}, "Metal 1"),
        ({"tag": ["metal", "polka"]}, "polka"),
        ({"city": "Atlantis"}, "Atlantis"),
        ({"local_share": 0.5}, "city"),
        ({"city": "Oslo", "local_share": 0.7, "discovery": 0.7}, "discovery"),
        ({"discovery": 2}, "discovery"),
        ({"city": ["Oslo", "Bergen"]}, "city"),
        ({"n": 201}, "n"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(radio, options, named):
    assert named in answer(radio, "lou", status=422, **options)["detail"]
    radio.call("GET", "/v1/users/lou", 404)


def test_a_preview_for_a_city_with_no_artists_says_so(radio):
    preview = radio.get("/v1/users/lou/radio", city="Atlantis")
    assert (len(preview["items"]), preview["unfilled"]) == (10, ["familiar", "local"])


def test_a_retry_gets_the_same_tracks_unless_one_was_withdrawn(radio):
    first = take(radio, "max", 3, key="one")
    assert take(radio, "max", 3, key="one") == first
    assert not set(titles(take(radio, "max", 3, key="two"))) & set(titles(first))
    radio.call("PUT", f"/v1/users/max/dislikes/{first[1]['artist']}", 204)
    again = take(radio, "max", 3, key="one")
    assert len(again) == 3
    assert first[1]["artist"] not in names({"items": again})
    assert take(radio, "max", 3, key="one") == again


def test_a_track_that_is_thumbed_down_or_unplayable_leaves_at_once(radio):
    def offered():
        return set(titles(radio.get("/v1/users/ned/radio", n=200, artist="Metal 3")["items"]))

    first, second, *_ = sorted(title for artist, title in offered() if artist == "Metal 3")
    thumb = {"user": "ned", "artist": "Metal 3", "track": first, "thumb": "down"}
    assert radio.http.post("/v1/thumbs?wait=true", json=[thumb]).is_success
    add_to_catalog(radio, [{"artist": "Metal 3", "tracks": [{"title": second, "playable": False}]}])
    assert offered().isdisjoint({("Metal 3", first), ("Metal 3", second)})


def test_an_operator_sees_what_was_served_and_why(radio):
    played, skipped, _ = handed = take(radio, "oz", 3)
    radio.listens([listen_of("oz", played, True), listen_of("oz", skipped, False)] * 2)
    assert radio.profile("oz")["playcounts"] == {played["artist"]: 1}
    served = radio.get("/v1/users/oz/radio/served")["items"]
    assert [item["outcome"] for item in served] == ["open", "skipped", "played"]
    assert all(new.items() <= old.items() for new, old in zip(handed, served[::-1], strict=True))
    assert {(item["source"], item["control"]) for item in served} == {("popular", False)}
    radio.call("DELETE", "/v1/users/oz", 204)
    assert radio.get("/v1/users/oz/radio/served")["items"] == []


def test_the_read_key_can_preview_but_not_hand_out(radio):
    headers = {"Authorization": f"Bearer {READ_KEY}"}
    radio.call("GET", "/v1/users/pia/radio", headers=headers)
    radio.call("POST", "/v1/users/pia/radio/next", 403, headers=headers)


@contextmanager
def another_gateway(system, **settings):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    variables = environment(FIRSTSPIN_API_KEY=KEY, FIRSTSPIN_REDIS_URL=system.redis_url, **settings)
    other = System(f"http://127.0.0.1:{port}", system.redis_url)
    command = [*COMMAND, "run", "gateway", "--port", str(port)]
    with other.http, subprocess.Popen(command, env=variables) as process:
        try:
            eventually(other.is_ready, seconds=300)
            yield other
        finally:
            process.terminate()


def test_players_on_two_gateways_share_one_rotation_and_answers_name_the_arm(radio):
    with another_gateway(radio, FIRSTSPIN_CONTROL_SHARE=1) as other, ThreadPoolExecutor(4) as pool:
        taken = list(pool.map(lambda system: take(system, "quin")[0], [radio, other] * 20))
        retries = list(pool.map(lambda system: take(system, "ray", key="k"), [radio, other] * 2))
        arms = [answer(system, "sam")["control"] for system in (radio, other)]
    served = radio.get("/v1/users/quin/radio/served")["items"]
    assert sorted(titles(served), key=str) == sorted(titles(taken), key=str)
    assert_no_rule_is_broken(served[::-1])
    assert retries == [retries[0]] * 4
    assert arms == [False, True]


def test_a_local_track_says_where_its_artist_is_from(radio):
    [item] = take(radio, "tom", city="oslo", local_share=1)
    assert (item["kind"], item["reason"][:11]) == ("local", "From Oslo. ")
