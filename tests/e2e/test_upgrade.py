"""Data that the released version writes now, from real listening, is the same after the upgrade.

USERS sets how many users of each reference file it holds. With USERS=2000 that is all of them.
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import pytest

from firstspin.clients.imports.format_1 import origin, was_replayed
from firstspin.names import artist_key, lead_artist
from firstspin.readers import read
from firstspin.settings import Settings
from firstspin.store import connect, keys
from tests.integration.test_sweep import offered
from tests.support import COMMAND, environment, firstspin, released
from tests.support.system import eventually, up

pytestmark = pytest.mark.slow

USERS = int(os.environ.get("USERS", "12"))


@pytest.fixture(scope="module")
def old(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    files, users, avatars = [], set(), folder / "avatars"
    for source in data / "fans/playcounts.tsv", data / "logs/year.tsv":
        header, *rows = source.read_text().splitlines(keepends=True)
        own = set([*dict.fromkeys(row.split("\t")[0] for row in rows)][:USERS])
        files.append(folder / source.name)
        files[-1].write_text(header + "".join(row for row in rows if row.split("\t")[0] in own))
        users |= own
    for name, text in {
        "dates.csv": "user,artist,date\n" + "undated,Band 5,2020-05-17\n" * 3,
        "bare.csv": "user,artist\n" + "undated,Band 6\n" * 3,
    }.items():
        files.append(folder / name)
        files[-1].write_text(text)
    avatars.mkdir()
    for file in (data / "fans/avatars").iterdir():
        if file.stem in users:
            shutil.copy(file, avatars)
    code = released.checkout(folder / "code")
    released.write_format_1(folder, code, files, avatars, sorted(users))
    answers = json.loads((folder / "answers.json").read_text())
    return SimpleNamespace(folder=folder, code=code, files=files, avatars=avatars, **answers)


def joined(profile):
    """A profile with one entry for all the names of an artist."""

    def key(name):
        return artist_key(lead_artist(name) or name)

    plays = Counter()
    for name, count in profile["playcounts"].items():
        plays[key(name)] += count
    picks = list(map(key, profile["picks"]))
    return profile | {
        "playcounts": plays,
        "liked": {name for name, count in plays.items() if count > profile["like_after"]},
        "picks": picks,
        "dislikes": [name for name in map(key, profile["dislikes"]) if name not in picks],
    }


def assert_is_the_same(system, old):
    eventually(lambda: system.profile("late")["avatar_status"] == "ready")
    eventually(lambda: sum(system.profile("late")["playcounts"].values()) == 9)
    profiles = {user: system.profile(user) for user in old.profiles}
    for user, profile in profiles.items():
        assert joined(old.profiles[user]).items() <= joined(profile).items()
        assert len(profile["playcounts"]) == len(joined(profile)["playcounts"])
        assert set(profile["liked"]) == {k for k, n in profile["playcounts"].items() if n > 5}
    expected = {"Zed": 9, "The B's": 6, "Unknown Artist": 3, "Duran": 1, "Wes feat. Val": 1}
    assert {
        k.replace("’", "'"): n for k, n in profiles["credits"]["playcounts"].items()
    } == expected
    token = {"Authorization": f"Token {old.token}"}
    assert system.call("GET", "/1/validate-token", headers=token)["user_name"] == "precise"

    released.send_history(system, old.files, old.avatars)
    released.send_unread(system, wait=True)
    assert {user: system.profile(user) for user in old.profiles} == profiles
    for user in old.erased:
        system.call("GET", f"/v1/users/{user}", 404)


def public_titles(system):
    """Those of the catalogue's artist that anyone may be served."""

    async def read():
        async with connect(Settings(redis_url=system.redis_url)) as database:
            return {title.capitalize() for title in await offered(database)}

    own = {row["track"] for row in released.LISTENS if row["artist"] == "Duran"}
    return asyncio.run(read()) & {*own, "Unplayed"}


def test_a_folder_is_upgraded_even_if_that_is_killed(old, tmp_path):
    folder = shutil.copytree(old.folder / "data", tmp_path / "data")

    def stored():
        return b"".join(file.read_bytes() for file in folder.glob("redis/appendonlydir/*.aof"))

    command = [*COMMAND, "up", "--data", folder, "--port", "0"]
    with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE) as killed:
        assert b"upgrading" in killed.stderr.readline()
        eventually(lambda: b"}:spellings:" in stored())
        killed.kill()

    with up(folder) as system:
        assert public_titles(system) == {"Unplayed", "Hit"}
        assert_is_the_same(system, old)
        assert b"Erased title" not in system.redis().hvals(keys.SPELLINGS.key("tracks"))
        assert system.redis().keys("fs:*") == [b"fs:meta"]
    assert b"fs:u:" not in stored()
    refusal = firstspin("up", "--data", folder, "--port", "0", env=old.code, check=False)
    assert "format 2" in refusal.stderr


def test_an_export_is_upgraded(old, embedded):
    assert (
        "Send your catalogue again" in embedded.command("import", old.folder / "export.gz").stderr
    )
    assert public_titles(embedded) == {"Unplayed", "Hit"}
    assert_is_the_same(embedded, old)
    embedded.call("POST", "/v1/catalog", 204, json=released.CATALOG)
    assert public_titles(embedded) == {"Unplayed", "Hit", "Played once"}


@pytest.mark.parametrize("other", ["loved.csv", "playlists/trip.csv"])
def test_an_export_is_known_again_though_fewer_of_its_files_are_read(tmp_path, other):
    export = tmp_path / "ann"
    (export / "playlists").mkdir(parents=True)
    for name in ("history.csv", other):
        (export / name).write_text("artist,track,listened_at\nAir,Remember,1700000000\n")
    program = "import sys, pathlib; from firstspin.readers import read; "
    program += "print(read(pathlib.Path(sys.argv[1])).digest, end='')"
    command, env = [sys.executable, "-c", program, export], released.checkout(tmp_path)
    digest = subprocess.check_output(command, env=os.environ | env, text=True)
    history = read(export)
    assert len(history.files) == 1
    assert was_replayed(history, [origin(digest)])
    assert not was_replayed(history, [origin("another")])
