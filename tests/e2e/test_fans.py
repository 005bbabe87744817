"""Real listeners through the whole pipeline, held to a brute-force version on both buses."""

import json

import pytest

from tests.support import plain
from tests.support.system import names, up

pytestmark = pytest.mark.slow

MODEL = "picture-neighbors"
SETTINGS = {"FIRSTSPIN_MODEL": MODEL}


@pytest.fixture(scope="module")
def fans(data):
    class Fans:
        file, avatars = data / "fans/playcounts.tsv", data / "fans/avatars"
        rows = plain.read_rows(file)
        plays = plain.count_plays(rows)
        likes = plain.likes_of(plays)
        first = rows[0]["user"]
        newcomer = min((data / "genres/avatars").iterdir()).read_bytes()

    Fans.codes = {path.stem: plain.codes_of(path.read_bytes()) for path in Fans.avatars.iterdir()}
    return Fans


@pytest.fixture(scope="module")
def loaded(system, fans):
    """The first user arrives alone, and reads a list before anyone else exists."""
    assert (
        system.upload(fans.first, (fans.avatars / f"{fans.first}.jpg").read_bytes())["items"] == []
    )
    result = system.command("replay", fans.file, "--avatars", fans.avatars, "--json")
    assert json.loads(result.stdout)["avatars"] == 1629
    return system


def assert_agrees(system, fans, likes):
    neighbors = plain.nearest_users(plain.codes_of(fans.newcomer), fans.codes, likes)
    listing = system.upload("newcomer", fans.newcomer)
    assert (listing["source"], listing["model"]) == ("picture", MODEL)
    plain.assert_is_picture_neighbors(listing, neighbors, likes)
    assert [each["user"] for each in system.get("/v1/users/newcomer/neighbors")] == neighbors

    neighbors = plain.nearest_users(fans.codes[fans.first], fans.codes, likes, fans.first)
    plain.assert_is_picture_neighbors(
        system.recommendations(fans.first), neighbors, likes, fans.first
    )


def test_lists_agree_with_brute_force_when_listening_came_first(loaded, fans):
    assert_agrees(loaded, fans, fans.likes)


def test_every_playcount_is_the_files(loaded, fans):
    assert loaded.get("/v1/status")["listeners"] == len(fans.likes)
    for user in list(fans.plays)[::10]:
        profile = loaded.profile(user)
        assert {
            plain.artist_of(a): count for a, count in profile["playcounts"].items()
        } == fans.plays[user]
        assert set(map(plain.artist_of, profile["liked"])) == fans.likes[user]


def test_both_buses_break_ties_alike(loaded, fans):
    """By the order in which the file names artists, so that the bus has no say."""
    first_seen = {}
    for row in fans.rows:
        first_seen.setdefault(plain.artist_of(row["artist"]), len(first_seen))
    items = loaded.recommendations("nobody", n=1000)["items"]
    order = [(-item["score"], first_seen[plain.artist_of(item["artist"])]) for item in items]
    assert order == sorted(order)


def test_the_command_previews_what_an_upload_gives(loaded, fans, tmp_path):
    (tmp_path / "me.jpg").write_bytes(fans.newcomer)
    preview = json.loads(
        loaded.command("recommend", "--avatar", tmp_path / "me.jpg", "--json").stdout
    )
    assert names(preview) == names(loaded.upload("newcomer", fans.newcomer))
    assert names(preview)[0] in loaded.command("recommend", "newcomer").stdout


def test_replaying_again_changes_nothing(loaded, fans):
    user, artist = fans.first, fans.rows[0]["artist"]
    loaded.listens([{"user": user, "artist": artist}])
    before = loaded.profile(user), loaded.recommendations(user)["items"]
    assert before[0]["playcounts"][artist] == int(fans.rows[0]["plays"]) + 1
    loaded.command("replay", fans.file, "--avatars", fans.avatars)
    assert (loaded.profile(user), loaded.recommendations(user)["items"]) == before


def test_lists_agree_when_pictures_came_first_and_most_accounts_are_dormant(fans, tmp_path):
    active = set(list(fans.plays)[::5])
    file = tmp_path / "active.tsv"
    rows = ["\t".join(row.values()) for row in fans.rows if row["user"] in active]
    file.write_text("\n".join(["user\tartist\tplays", *rows]))
    with up(tmp_path / "data", **SETTINGS) as system:
        system.command("replay", "--avatars", fans.avatars)
        assert system.recommendations(fans.first)["source"] == "popular"
        system.command("replay", file)
        assert_agrees(system, fans, {user: fans.likes[user] for user in active})

        system.command("replay", fans.file)
        assert_agrees(system, fans, fans.likes)
