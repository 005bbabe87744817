"""Lists of tracks from a running system, before and after a fit."""

import time

import pytest

from firstspin.simulation import SimulatedCommunity, simulated_sessions
from tests.support.system import eventually, names, up

DAY = 86_400
COMMUNITY = SimulatedCommunity.generate(listeners=60, artists=90)
TRACKS = COMMUNITY.tracks.rows()


def tracks(system, user, **params):
    items = system.get(f"/v1/users/{user}/tracks", **params)["items"]
    return {(item["artist"], item["track"]): item for item in items}


def listen(system, user, played, ago=DAY, **more):
    start = time.time() - ago
    rows = [
        {"user": user, "artist": artist, "track": track, "listened_at": start + 60 * n, **more}
        for n, (artist, track) in enumerate(played)
    ]
    system.listens(rows)


@pytest.fixture(scope="module")
def radio(embedded):
    assert tracks(embedded, "nobody") == {}
    entries = COMMUNITY.tracks.group_by("artist", maintain_order=True).agg(tracks="track")
    embedded.http.post("/v1/catalog", json=entries.to_dicts()).raise_for_status()
    embedded.totals(COMMUNITY.totals.to_dicts())
    return embedded


@pytest.fixture(scope="module", params=["unfitted", "fitted"])
def stage(request, radio):
    """Also a prefix for the names of that stage's users."""
    if request.param == "fitted":
        radio.listens(simulated_sessions(COMMUNITY, 60, 7, time.time() - DAY).to_dicts())
        radio.call("POST", "/v1/models")
        eventually(lambda: radio.get("/v1/users/nobody/tracks")["model_version"])
    return request.param


def test_a_stranger_gets_the_charts_artists(radio, stage):
    answer = radio.get("/v1/users/nobody/tracks")
    assert (answer["source"], len(answer["items"])) == ("popular", 10)
    assert set(names(answer)) <= set(names(radio.recommendations("nobody")))
    assert all(item["reason"].startswith("Liked by") for item in answer["items"])


def test_totals_alone_give_the_listeners_own_artists(radio, stage):
    artist = TRACKS[-1][0]
    radio.like(f"{stage}-fan", artist)
    first = next(iter(tracks(radio, f"{stage}-fan").values()))
    assert (first["artist"], first["reason"]) == (artist, f"Because you like {artist}")


def test_a_play_or_a_skip_changes_the_very_next_read(radio, stage):
    user = f"{stage}-ann"
    listen(radio, user, TRACKS[200:208])
    assert tracks(radio, user)[TRACKS[200]]["reason"] == "You have played it before"
    assert not set(TRACKS[200:208]) & set(tracks(radio, user, unheard=True, n=1000))

    listen(radio, user, TRACKS[200:201], ago=600)
    assert TRACKS[200] not in tracks(radio, user, n=1000)
    listen(radio, user, TRACKS[204:206], ago=300, ms_played=4_000)
    after = tracks(radio, user, n=1000)
    assert not set(TRACKS[204:206]) & set(after)

    twin = f"{stage}-twin"  # who played those two through
    for played, ago in (TRACKS[200:208], DAY), (TRACKS[200:201], 600), (TRACKS[204:206], 300):
        listen(radio, twin, played, ago)
    assert after[TRACKS[207]]["score"] < tracks(radio, twin, n=1000)[TRACKS[207]]["score"]


def test_thumbs_dislikes_and_withdrawals_take_effect_at_once(radio, stage):
    user, (liked, hated, *_) = f"{stage}-bob", TRACKS[300:304]
    listen(radio, user, TRACKS[300:312])
    thumbs = [
        {"user": user, "artist": artist, "track": track, "thumb": thumb}
        for (artist, track), thumb in [(liked, "up"), (hated, "down")]
    ]
    radio.call("POST", "/v1/thumbs?wait=true", json=thumbs)
    disliked, withdrawn = TRACKS[304][0], TRACKS[308][0]
    assert {disliked, withdrawn} <= {artist for artist, _ in tracks(radio, user, n=1000)}
    radio.call("PUT", f"/v1/users/{user}/dislikes/{disliked}", 204)
    radio.call("PUT", f"/v1/withdrawn/{withdrawn}", 204)
    found = tracks(radio, user, n=1000)
    radio.call("DELETE", f"/v1/withdrawn/{withdrawn}", 204)
    assert found[liked]["reason"] == "You gave it a thumbs up"
    assert hated not in found
    assert not {disliked, withdrawn} & {artist for artist, _ in found}


def test_a_title_reaches_nobody_before_it_is_heard_and_others_once_several_have(radio, stage):
    """So a track that is heard only in the future changes no list before that."""
    title, reader = (TRACKS[0][0], f"Demo tape, {stage}"), f"{stage}-cat"
    listen(radio, reader, TRACKS[:2])
    before = tracks(radio, reader, n=1000)
    listen(radio, f"{stage}-first", [title])
    assert title in tracks(radio, f"{stage}-first", n=1000)
    assert list(tracks(radio, reader, n=1000))[:5] == list(before)[:5]
    assert title not in tracks(radio, reader, n=1000)
    for other in "second", "third":
        listen(radio, f"{stage}-{other}", [title])
    assert title in tracks(radio, reader, n=1000)


def test_the_chart_mode_learns_nothing_from_the_listener(radio, stage):
    listen(radio, f"{stage}-dan", TRACKS[-8:])
    radio.call("PUT", "/v1/mode", json={"mode": "chart"})
    try:
        assert list(tracks(radio, f"{stage}-dan")) == list(tracks(radio, "nobody"))
    finally:
        radio.call("PUT", "/v1/mode", json={"mode": "normal"})


def test_a_bad_query_is_refused(radio):
    for query in "n=0", "n=1001", "unheard=perhaps":
        radio.call("GET", f"/v1/users/ann/tracks?{query}", 422)


def test_pictures_that_come_after_a_fit_bring_a_refit_and_lists_say_what_they_rest_on(tmp_path):
    community = SimulatedCommunity.generate(listeners=600, artists=200)
    (tmp_path / "few").mkdir()
    community.write(tmp_path)
    for index, user in enumerate(community.groups["user"][:120]):
        # Each gets somebody else's picture, so the fit finds that pictures tell nothing.
        (tmp_path / "few" / f"{user}.jpg").write_bytes(community.avatar(599 - index))
    picture = community.newcomer(community.groups["group"][0])

    with up(tmp_path / "data") as system:
        system.command("replay", tmp_path / "playcounts.tsv", "--avatars", tmp_path / "few")
        entries = community.tracks.group_by("artist", maintain_order=True).agg(tracks="track")
        system.http.post("/v1/catalog", json=entries.to_dicts()).raise_for_status()
        system.call("POST", "/v1/models")
        first = eventually(lambda: system.recommendations("nobody")["model_version"])
        system.upload("new", picture)
        plain = system.recommendations("new")
        assert names(plain) == names(system.recommendations("nobody"))
        for answer in plain, system.get("/v1/users/new/tracks"):
            assert answer["source"] == "popular"
            assert not any("picture" in item["reason"] for item in answer["items"])

        system.command("replay", "--avatars", tmp_path / "avatars")
        eventually(lambda: system.recommendations("nobody")["model_version"] > first)
        assert names(system.recommendations("new")) != names(plain)
        for answer in system.recommendations("new"), system.get("/v1/users/new/tracks"):
            assert answer["source"] == "picture"
            assert "similar picture" in answer["items"][0]["reason"]
