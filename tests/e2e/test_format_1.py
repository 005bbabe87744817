"""Data as format 1 stored it, which every later version must open whole.

format-1/ holds a data folder and an export of the same invented radio, and what it answered. The
folder was stopped with one listen and one picture accepted and not yet processed.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.plain import picture
from tests.support.system import eventually, names, up

STORED = Path(__file__).with_name("format-1")
ANSWERS = json.loads((STORED / "answers.json").read_bytes())
LISTENS = [
    {"user": "user-0", "artist": f"Band {n % 7}", "track": f"Song {n % 40}", "listened_at": 60 * n}
    for n in range(500)
]


def assert_is_whole(system):
    for user, profile in ANSWERS["profiles"].items():
        assert profile.items() <= system.profile(user).items()
    for user, artists in ANSWERS["picture-neighbors"].items():
        assert names(system.recommendations(user, model="picture-neighbors")) == artists
    eventually(lambda: system.recommendations("user-1")["model_version"] == 1)
    assert names(system.recommendations("user-1", city="Oslo", tag="folk")) == ["Unheard"]
    assert "Band 8" not in names(system.recommendations("nobody"))  # it is withdrawn
    assert system.http.get("/v1/users/user-1/avatar").content.startswith(b"\xff\xd8")
    token = {"Authorization": f"Token {ANSWERS['token']}"}
    assert system.call("GET", "/1/validate-token", headers=token)["user_name"] == "user-2"

    system.listens([*LISTENS, {"user": "erased", "artist": "Band 1", "listened_at": 5}])
    assert system.profile("user-0")["playcounts"] == ANSWERS["profiles"]["user-0"]["playcounts"]
    system.call("GET", "/v1/users/erased", 404)
    # A total adds the listens after it, which takes the stored history.
    system.totals([{"user": "user-0", "artist": "Band 0", "plays": 1000, "as_of": 60 * 480}])
    assert system.profile("user-0")["playcounts"]["Band 0"] == 1003
    assert system.upload("newcomer", picture(1))["source"] == "picture"


@pytest.mark.parametrize("server", ["on the PATH", "bundled"])
def test_a_data_folder_opens(tmp_path, server):
    shutil.unpack_archive(STORED / "data.zip", tmp_path / "data")
    settings = {}
    if server == "bundled":
        (tmp_path / "nice").symlink_to(shutil.which("nice"))
        settings = {"PATH": tmp_path}
    with up(tmp_path / "data", **settings) as system:
        eventually(lambda: system.profile("late")["avatar_status"] == "ready")
        eventually(lambda: system.profile("late")["playcounts"] == {"Band 1": 1})
        assert_is_whole(system)


def test_an_export_imports(embedded):
    embedded.command("import", STORED / "export.gz")
    assert_is_whole(embedded)
