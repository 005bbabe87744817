import gzip
import stat

import pytest

from tests.support.plain import picture
from tests.support.system import up

USERS = [f"user/{number}" for number in range(30)]
LISTENS = [
    {"user": USERS[0], "artist": f"Band {n % 7}", "track": f"Song {n % 40}", "listened_at": n}
    for n in range(1_000)
]


def answers(system):
    return [
        system.get("/v1/models")["serving"],
        system.get("/v1/users/user%2F0/radio", city="Oslo"),
        *(system.profile(user) for user in USERS),
        *(system.recommendations(user) for user in [*USERS, "nobody"]),
    ]


def assert_waits_for_an_import(system):
    assert "import" in system.call("PATCH", "/v1/users/ann", 503, json={"city": "Rome"})["detail"]
    for path in "", "/recommendations", "/radio":
        assert "import" in system.call("GET", f"/v1/users/user%2F0{path}", 503)["detail"]
    assert "import" in system.call("GET", "/v1/export", 503)["detail"]
    assert not system.is_ready()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    with up(folder / "data") as source:
        source.call("POST", "/v1/catalog", 204, json=[{"artist": "Band 9", "city": "Oslo"}])
        source.listens(LISTENS)
        for number, user in enumerate(USERS):
            source.like(user, *(f"Band {number % 5 + step}" for step in (5, 6, 8)))
            source.upload(user, picture(number))
        source.call("PATCH", "/v1/users", 204, json=[{"user": USERS[1], "group": "pop"}])
        source.call("PUT", "/v1/users/user%2F2/dislikes/Band 1", 204)
        source.like("erased", "Band 1", "Secret band")
        source.listens([{"user": "erased", "artist": "Band 1", "track": "Secret song"}])
        source.call("DELETE", "/v1/users/erased", 204)
        source.call("POST", "/v1/models")
        source.command("export", folder / "backup.gz")
        return folder / "backup.gz", answers(source)


def test_an_export_is_private(exported):
    assert stat.S_IMODE(exported[0].stat().st_mode) == 0o600


def test_an_export_has_no_name_that_only_an_erased_user_reported(exported):
    whole = gzip.decompress(exported[0].read_bytes()).lower()
    assert b"band 1" in whole
    assert b"secret" not in whole


def test_a_broken_file_is_refused_before_anything_is_written(system, exported, tmp_path):
    for content in (exported[0].read_bytes()[:-100], b"user,artist", gzip.compress(b"user,artist")):
        (tmp_path / "broken").write_bytes(content)
        assert (
            "firstspin export" in system.command("import", tmp_path / "broken", check=False).stderr
        )
    assert system.get("/v1/status")["listeners"] == 0


def test_an_import_gives_the_same_answers_even_after_one_was_cut_short(system, exported):
    file, expected = exported
    whole = gzip.decompress(file.read_bytes())
    system.call("POST", "/v1/import", 422, content=whole[: len(whole) * 3 // 4])
    assert_waits_for_an_import(system)

    system.command("import", file)
    system.call("DELETE", "/v1/models/pinned")  # returns once every replica serves the model
    assert answers(system) == expected

    system.listens([*LISTENS, {"user": "erased", "artist": "Band 1", "listened_at": 5}])
    assert answers(system) == expected
    system.call("GET", "/v1/users/erased", 404)
    assert "already has data" in system.command("import", file, check=False).stderr


def test_up_takes_an_import_after_it_was_stopped_during_one(exported, tmp_path):
    file, expected = exported
    with up(tmp_path / "data") as system:
        system.call("POST", "/v1/import", 422, content=gzip.decompress(file.read_bytes())[:-10])
    with up(tmp_path / "data") as system:
        assert_waits_for_an_import(system)
        system.command("import", file)
        system.wait_until_ready()
        system.call("DELETE", "/v1/models/pinned")
        assert answers(system) == expected
