import json

import pytest

from tests.support import firstspin


@pytest.fixture
def expected(exports):
    return json.loads((exports / "expected.json").read_bytes())


def inspect(*arguments):
    return json.loads(firstspin("inspect", *arguments, "--json").stdout)


def test_one_persons_export_shows_their_playcounts_and_likes(exports, expected):
    report = inspect(exports / "rockbox.scrobbler.log", "--user", "ann")
    assert {name: report[name] for name in expected} == expected
    assert (report["format"], report["user"]) == ("rockbox", "ann")
    assert (report["first"], report["last"]) == ("2024-03-05T12:00:00Z", "2024-03-05T13:15:00Z")
    assert report["skipped"] == {"skipped": 1}
    assert report["skipped_examples"] == {"skipped": ["line 4"]}


def test_a_playlist_likes_every_artist_in_it(exports, expected):
    report = inspect(exports / "playlists.json")
    assert (report["plays"], report["playcounts"]) == (16, expected["playcounts"])
    assert sorted(report["liked"]) == sorted(expected["playcounts"])


@pytest.fixture
def unnamed(tmp_path):
    path = tmp_path / "plays.csv"
    path.write_text("ann,x,Air,01/02/2024 10:00\n" * 2 + "bob,x,Air,01/03/2024 10:00\n")
    return path


def test_each_refusal_names_the_option_that_settles_it(unnamed):
    columns = ["--columns", "user,-,artist,time"]
    for given, wanted in [([], "--columns"), (columns, "--date-order")]:
        result = firstspin("inspect", unnamed, *given, check=False)
        assert (result.returncode, result.stdout) == (1, "")
        assert wanted in result.stderr

    report = inspect(unnamed, *columns, "--date-order", "mdy")
    assert (report["users"], report["plays"], report["duplicates"]) == (2, 2, 1)
    assert report["last"] == "2024-01-03T10:00:00Z"
    assert "playcounts" not in report


def test_names_cannot_steer_the_terminal(tmp_path):
    path = tmp_path / "ann.csv"
    path.write_text("Band,plays\n\x1b[2J[bold]Air,7\n,1\n")
    shown = firstspin("inspect", path).stdout
    assert "\x1b" not in shown
    assert all(text in shown for text in ("[bold]Air", "Band", "no artist", "line 3"))


def test_names_are_printed_under_an_ascii_locale(tmp_path):
    (file := tmp_path / "plays.csv").write_bytes("user,artist,plays\nann,Björk,9\n".encode())
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}
    result = firstspin("inspect", file, "--json", env=ascii_locale)
    assert json.loads(result.stdout)["playcounts"] == {"Björk": 9}
