"""The catalogue, names and search, as an operator uses them. Each test has artists of its own."""

import json
from datetime import UTC, datetime

import pytest

from firstspin.clients.gateway import segment
from tests.support.music import write_flac
from tests.support.system import names

AT = 1_700_000_000


@pytest.fixture
def load(embedded):
    def load(*entries, status=204):
        return embedded.call("POST", "/v1/catalog", status, json=entries)

    return load


@pytest.fixture
def play(embedded):
    def play(user, artist, *seconds, **fields):
        listen = {"user": user, "artist": artist, **fields}
        embedded.listens([listen | {"listened_at": AT + 1000 * each} for each in seconds])
        return embedded.profile(user)["playcounts"]

    return play


def entry(system, artist, **params):
    return system.get(f"/v1/catalog/{segment(artist)}", **params)


def titles(system, artist, field="tracks"):
    return [track["title"] for track in entry(system, artist)[field]]


def found(system, typed):
    return names(system.get("/v1/artists", q=typed))


def test_tracks_are_read_back_corrected_and_removed(embedded, load):
    track = {
        "title": "T.N.T.",
        "track_id": "t1",
        "album": "High Voltage",
        "duration": 214.5,
        "explicit": True,
        "featured": ["Bon"],
        "uri": "file:///tnt.mp3",
        "playable": False,
    }
    load({"artist": "AC/DC", "city": "Sydney", "tracks": [track, "Jail/break"]})
    plain = {"title": "Jail/break", "explicit": False, "playable": True}
    assert entry(embedded, "ac/dc")["tracks"] == [track, plain]

    load({"artist": "AC/DC", "tracks": [{"title": "TNT", "track_id": "t1", "uri": None}]})
    del track["uri"]
    assert entry(embedded, "AC/DC")["tracks"] == [track | {"title": "TNT"}, plain]

    path = f"/v1/catalog/{segment('AC/DC')}"
    embedded.call("DELETE", f"{path}/tracks/{segment('jail/break')}", 204)
    embedded.call("DELETE", f"{path}/tracks/{segment('jail/break')}", 404)
    assert titles(embedded, "AC/DC") == ["TNT"]
    assert {"artist": "AC/DC", "city": "Sydney"} in embedded.get("/v1/catalog")["items"]
    embedded.call("DELETE", path, 204)
    embedded.call("GET", path, 404)
    assert found(embedded, "acdc") == []


def test_an_artist_may_have_any_number_of_tracks_and_junk_displaces_none(embedded, load):
    works = [f"BWV {number}" for number in range(2_500)]
    junk = [{"user": "bot", "artist": "BACH", "track": f"junk {n}"} for n in range(60)]
    embedded.listens([*junk, {"user": "bot", "artist": "BACH", "track": "bwv 0"}])
    load({"artist": "Bach", "tracks": works})
    assert titles(embedded, "bach") == works
    assert embedded.profile("bot")["playcounts"] == {"Bach": 61}


def test_a_withdrawn_track_stays_so_through_a_reload(embedded, load):
    live = [{"title": "Words", "track_id": each} for each in ("studio", "live")]
    load({"artist": "Low", "tracks": [*live, "Fear"]})
    embedded.call("PUT", "/v1/withdrawn/Low/tracks/words", 204)
    load({"artist": "Low", "tracks": live})
    assert titles(embedded, "Low", "withdrawn_tracks") == ["Words", "Words"]
    embedded.call("DELETE", "/v1/withdrawn/Low/tracks/Words?track_id=live", 204)
    assert [t["track_id"] for t in entry(embedded, "Low")["withdrawn_tracks"]] == ["studio"]


def test_the_radio_plays_no_withdrawn_unplayable_or_removed_track(embedded, load):
    barred = {"title": "Unplayable", "playable": False}
    load({"artist": "Yello", "tracks": ["Withdrawn", "Removed", barred, "Oh Yeah"]})
    embedded.like("rae", "Yello")
    embedded.call("PUT", "/v1/withdrawn/Yello/tracks/Withdrawn", 204)
    embedded.call("DELETE", "/v1/catalog/Yello/tracks/Removed", 204)
    queue = embedded.get("/v1/users/rae/radio", n=30)["items"]
    assert {item["track"] for item in queue if item["artist"] == "Yello"} - {None} == {"Oh Yeah"}


@pytest.mark.parametrize("catalog_comes", [0, 1, 2])
def test_a_listen_by_id_and_one_by_title_meet_whichever_came_first(load, play, catalog_comes):
    user = artist = f"Meeting {catalog_comes}"
    steps = [
        lambda: play(user, artist, 1, 2, track_id="t1"),
        lambda: play(user, artist, 2, 3, track="don’t stop"),
    ]
    track = {"title": "Don't Stop", "track_id": "t1"}
    steps.insert(catalog_comes, lambda: load({"artist": artist, "tracks": [track]}))
    for step in steps:
        step()
    assert play(user, artist, 1, 2, 3, track="Don't Stop") == {artist: 3}


def test_guests_count_for_the_lead_unless_the_catalogue_has_the_whole_name(load, play):
    load({"artist": "A Band Featuring Instruments"})
    play("gil", "Rihanna feat. JAY-Z", 1)
    play("gil", "Unknown Artist", 2)
    assert play("gil", "a band featuring instruments", 3) == {
        "Rihanna": 1,
        "A Band Featuring Instruments": 1,
    }


def test_an_artist_is_renamed_by_id_and_keeps_both_histories(embedded, load, play):
    play("ren", "Kanye West", 1, 2)
    load({"artist": "Kanye West", "artist_id": "k"})
    assert found(embedded, "kanye") == ["Kanye West"]
    play("ren", "ye", 3)
    load({"artist": "Ye", "artist_id": "k"})
    assert play("ren", "Kanye West", 4) == {"Ye": 4}
    assert (found(embedded, "kanye"), found(embedded, "ye")[0]) == ([], "Ye")


def test_an_alias_brings_its_history_and_each_listen_counts_once(embedded, load, play):
    play("ali", "Prince", 1, 2, 3, track="Gold")
    play("ali", "The Artist", *range(3, 7), track="gold")
    play("long", "The Artist", *range(300), track="Gold")
    embedded.call("PUT", "/v1/users/pia/picks", json=["The Artist"], status=204)
    load({"artist": "The Artist", "city": "Minneapolis", "tracks": ["Dolphin"]})
    load({"artist": "Prince", "aliases": ["The Artist"]})

    assert embedded.profile("ali")["liked"] == embedded.profile("pia")["picks"] == ["Prince"]
    assert play("ali", "The Artist", *range(1, 7), track="Gold") == {"Prince": 6}
    assert play("long", "Prince", *range(301), track="Gold") == {"Prince": 301}
    assert entry(embedded, "Prince")["city"] == "Minneapolis"
    assert titles(embedded, "Prince") == ["Dolphin"]
    assert embedded.get("/v1/artists", q="the artis")["items"] == [
        {"artist": "Prince", "artist_id": None, "fans": 2}
    ]

    notes = load({"artist": "Camille", "aliases": ["The Artist"]}, status=200)["notes"]
    assert notes == ["'The Artist' is already an alias of 'Prince'."]
    load({"artist": "Prince", "aliases": []})
    assert play("ali", "The Artist", 9) == {"Prince": 6, "The Artist": 1}


@pytest.mark.parametrize("at_once", [True, False])
def test_the_namesake_who_claims_the_name_owns_its_history(embedded, load, play, at_once):
    name, uk, us = (f"{word} {at_once}" for word in ("Nirvana", "uk", "us"))
    play(name, name, *range(6))
    both = [{"artist": name, "artist_id": each} for each in (uk, us)]
    if not at_once:
        load(*both)
    load(both[0], both[1] | {"aliases": [name]})
    play(name, name, 7)
    assert play(name, name, 8, artist_id=uk) == {f"{name} ({us})": 7, f"{name} ({uk})": 1}

    load(both[1] | {"aliases": []})
    play(name, name, 9, artist_id=us)
    [note] = load(both[0] | {"aliases": [name]}, status=200)["notes"]
    assert "stays with the id" in note
    assert play(name, name, 10) == {f"{name} ({us})": 8, f"{name} ({uk})": 2}


def test_withdrawing_what_nobody_knows_says_so_and_holds_in_advance(embedded, play):
    for _ in range(2):
        assert embedded.call("PUT", "/v1/withdrawn/Radiohed") == {
            "unmatched": [{"artist": "Radiohed"}]
        }
    play("wes", "Radiohed", *range(6), track="Crep")
    assert found(embedded, "Radiohed") == []
    embedded.call("PUT", "/v1/withdrawn/Radiohed", 204)
    embedded.call("PUT", "/v1/withdrawn/Radiohed/tracks/Crep", 204)
    assert embedded.call("PUT", "/v1/withdrawn/Radiohed/tracks/Creep")["unmatched"] == [
        {"artist": "Radiohed", "track": "Creep"}
    ]
    embedded.call("DELETE", "/v1/withdrawn/Radiohed", 204)
    assert found(embedded, "Radiohed") == ["Radiohed"]
    assert embedded.call("DELETE", "/v1/withdrawn/Nobody Else")["unmatched"]


def test_picks_and_dislikes_say_what_matched_nothing(embedded, load, play):
    load({"artist": "Portishead", "artist_id": "p"})
    play("someone", "Tricky", 1)
    picks = ["portishead", "Tricky feat. Martina", "Portished", "[unknown]"]
    unmatched = [{"artist": "Portished"}, {"artist": "[unknown]"}]
    for user in ("pam", "pat"):
        assert embedded.call("PUT", f"/v1/users/{user}/picks", json=picks)["unmatched"] == unmatched
    assert embedded.profile("pam")["picks"] == ["Portishead", "Tricky", "Portished"]

    embedded.call("PUT", "/v1/users/pam/dislikes/Tricky", 204)
    assert embedded.call("PUT", "/v1/users/pam/dislikes/Triky")["unmatched"]
    embedded.call("DELETE", "/v1/users/pam/dislikes/Triky", 204)
    assert embedded.profile("pam")["dislikes"] == ["Tricky"]


def test_search_and_tags_show_only_artists_that_may_be_served(embedded, load, play):
    play("sue", "Zyx Call 555-0100", 1)
    embedded.like("sue", "Zyx Liked")
    load(
        {"artist": "Zyx Listed", "tags": ["Zydeco"]},
        {"artist": "Zyx Barred", "tags": ["zydeco", "zouk"], "playable": False},
    )
    assert found(embedded, "zyx") == ["Zyx Liked", "Zyx Listed"]
    tags = embedded.get("/v1/tags")["items"]
    assert [each for each in tags if each["tag"][0] in "zZ"] == [{"tag": "Zydeco", "artists": 1}]


def test_a_show_dated_today_is_listed_on_its_own_day(embedded, load):
    day = datetime.now(UTC).date().isoformat()
    shows = [{"time": day}, {"time": "2099-01-22T20:00-06:00"}]
    load({"artist": "Wilco", "city": "Chicago", "shows": shows})
    items = embedded.get("/v1/users/anyone/shows", city="Chicago")["items"]
    assert [item["local_time"] for item in items] == [day, "2099-01-22T20:00"]


def test_the_command_loads_a_folder_and_names_what_it_leaves(embedded, tmp_path):
    write_flac(tmp_path / "music" / "a.flac", artist="Can", title="Spoon", album="Ege")
    write_flac(tmp_path / "music" / "b.flac", title="Nameless")
    result = embedded.command("catalog", tmp_path / "music", "--json")
    assert json.loads(result.stdout)["skipped"] == {"with no artist or title": ["b.flac"]}

    (tmp_path / "more.csv").write_text("artist,title,explicit,bpm\nCan,Spoon,yes,120\n")
    assert "Ignored columns: bpm" in embedded.command("catalog", tmp_path / "more.csv").stderr
    [track] = entry(embedded, "Can")["tracks"]
    assert (track["album"], track["explicit"]) == ("Ege", True)
    assert track["uri"] == (tmp_path / "music" / "a.flac").as_uri()
