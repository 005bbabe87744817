import json
import time

import pytest

from tests.support.plain import picture
from tests.support.system import names


def play(user, artist="Air", **fields):
    return {"user": user, "artist": artist, **fields}


def test_the_sixth_play_is_a_like_and_leaves_the_very_next_list(system):
    system.like("fan", "Moby", "Björk")
    system.listens([play("ann", "Moby")] * 5)
    assert system.profile("ann")["liked"] == []
    assert "Moby" in names(system.recommendations("ann"))
    system.listens([play("ann", "moby ")])
    assert system.profile("ann")["liked"] == ["Moby"]
    assert "Moby" not in names(system.recommendations("ann"))


def test_one_moment_is_one_listen_however_it_is_spelled(system):
    times = [1709640000, "1709640000", "2024-03-05T12:00:00Z", "2024-03-05 14:00+02:00"]
    system.listens([play("bob", listened_at=each) for each in times])
    assert system.profile("bob")["playcounts"] == {"Air": 1}


def test_a_retry_with_an_idempotency_key_counts_once(system):
    for key in ("first", "first", "second"):
        system.listens([play("cy")] * 2, headers={"Idempotency-Key": key})
    assert system.profile("cy")["playcounts"] == {"Air": 4}


@pytest.mark.parametrize("totals_first", [True, False])
def test_totals_and_the_listens_they_include_do_not_add_up_twice(system, totals_first):
    user = f"di-{totals_first}"
    steps = [
        lambda: system.totals([play(user, plays=4, as_of=1000)]),
        lambda: system.listens([play(user, listened_at=each) for each in (998, 999, 1000, 1001)]),
    ]
    for step in steps if totals_first else reversed(steps):
        step()
    assert system.profile(user)["playcounts"] == {"Air": 5}


@pytest.mark.parametrize("name", ["311", "NaN", "!!!", "AC/DC", "..", "a b?c#d%20", "坂本", "*:1"])
def test_any_text_is_a_name(system, name):
    system.listens([play(name, name)])
    assert system.profile(name)["playcounts"] == {name: 1}


def test_a_full_request_of_long_names_gets_through(system):
    system.listens([play("ed", "x" * 1000, track="y" * 900, id=n) for n in range(10_000)])
    assert system.profile("ed")["playcounts"] == {"x" * 1000: 10_000}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"user": "flo"}, "artist"),
        (play("flo", " "), "empty"),
        (play("flo", "x" * 1001), "1,000 characters"),
        (play("flo", listened_at="last week"), "ISO 8601"),
        (play("flo", listened_at=time.time() * 1000), "future"),
        (play("flo", listened_at=-1), "1970"),
        (play("flo", ["Air"]), "got `array`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_listen_is_named_by_position_and_nothing_is_applied(system, bad, cause):
    rows = [play("flo"), play("flo"), bad]
    detail = system.call("POST", "/v1/listens?wait=true", 422, json=rows)["detail"]
    assert "$[2]" in detail
    assert cause in detail
    system.call("GET", "/v1/users/flo", 404)


def test_too_many_listens_are_refused(system):
    problem = system.call("POST", "/v1/listens", 413, json=[play("gus")] * 10_001)
    assert "10,000" in problem["detail"]


def test_new_likes_give_one_fresh_list_a_batch(system):
    system.like("fan", "Moby", "Björk", "Sade")
    with system.http.stream("GET", "/v1/events?user=hal") as response:
        lines = response.iter_lines()
        assert next(lines) == ": connected"
        lists = (json.loads(line[5:]) for line in lines if line.startswith("data:"))
        system.like("hal", "Moby", "Björk")
        assert not {"Moby", "Björk"} & set(names(first := next(lists)))
        assert "Sade" in names(first)
        system.like("hal", "Sade")
        assert "Sade" not in names(next(lists))


def test_replay_reports_what_it_skipped_and_refuses_a_bad_file_whole(system, tmp_path):
    good, bad = tmp_path / "good.csv", tmp_path / "bad.csv"
    good.write_text("User;Artist\n" + "ivy;Air\n" * 6 + "ivy;\n")
    bad.write_text("user,artist,plays\n" + "ivy,Air,many\n" * 5)
    refused = system.command("replay", good, bad, check=False)
    assert refused.returncode == 1
    assert "bad.csv" in refused.stderr
    system.call("GET", "/v1/users/ivy", 404)

    for _ in range(2):
        assert "line 8" in system.command("replay", good).stderr
    assert system.profile("ivy")["playcounts"] == {"Air": 6}


@pytest.mark.parametrize("field", ["played_at", "plays"])
def test_an_unknown_field_is_refused_and_not_taken_for_a_bare_listen(system, field):
    problem = system.call("POST", "/v1/listens", 422, json=[play("typo", **{field: 40})])
    assert f"`{field}`" in problem["detail"]


def test_replaying_the_same_files_brings_back_no_erased_user_and_a_new_file_does(system, tmp_path):
    totals, groups, avatars = tmp_path / "totals.csv", tmp_path / "groups.csv", tmp_path / "avatars"
    totals.write_text("user,artist,plays\nleft,Air,9\n")
    groups.write_text("user,group\nleft,pop\n")
    avatars.mkdir()
    (avatars / "left.png").write_bytes(picture(1))
    everything = ("replay", totals, "--groups", groups, "--avatars", avatars)
    system.command(*everything)
    system.call("DELETE", "/v1/users/left", 204)

    system.command(*everything)
    system.call("GET", "/v1/users/left", 404)
    totals.write_text("user,artist,plays\nleft,Low,2\n")
    system.command("replay", totals)
    assert system.profile("left")["playcounts"] == {"Low": 2}


def test_replay_keeps_each_users_order_and_each_artists_first_spelling(system, tmp_path):
    rows = ["zed,Old,1", "zed,Old,2", "zed,NEW,2", "abe,Old,1", "abe,new,2", "zed,NEW,3"]
    (file := tmp_path / "listens.csv").write_text("\n".join(["user,artist,listen_id", *rows]))
    system.command("replay", file)
    assert system.profile("zed")["playcounts"] == {"Old": 2, "NEW": 1}


def test_taking_back_what_was_never_said_makes_no_artist(system):
    system.call("DELETE", "/v1/users/ann/dislikes/Nonsuch")
    system.call("DELETE", "/v1/withdrawn/Nonsuch")
    system.call("GET", "/v1/artists/Nonsuch/similar", 404)
