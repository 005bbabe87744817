"""`replay` adds what is new in a file, and says truly what became of the rest."""

import json
import os
from itertools import count

import pytest
from typer.testing import CliRunner

from firstspin.clients import backfill
from firstspin.clients.gateway import Client
from firstspin.clients.imports.format_1 import origin
from firstspin.errors import InputError, UnavailableError
from firstspin.readers import ReadOptions, playcounts, read
from firstspin.store import keys
from firstspin.store.listeners.records import COUNTS
from firstspin_services.cli.loading.replay import commands
from tests.support.plain import picture
from tests.support.system import KEY

NUMBERS = count()


@pytest.fixture
def replay(embedded):
    """In this process, which spares each run a second of imports."""

    def replay(*arguments, as_json=True):
        words = [*map(str, arguments), *(["--json"] if as_json else [])]
        run = CliRunner().invoke(commands, words, env=embedded.env, catch_exceptions=False)
        return json.loads(run.stdout) if as_json else run.stdout

    return replay


@pytest.fixture
def ann():
    return f"ann{next(NUMBERS)}"


@pytest.fixture
def log(tmp_path, ann):
    def log(header, *rows, name="log.csv"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text("\n".join([header, *rows]).replace("ann", ann) + "\n")
        return path

    return log


@pytest.fixture
def plays(embedded, ann):
    return lambda: embedded.profile(ann)["playcounts"]


@pytest.mark.parametrize("day", ["", "2024-03-05"])
@pytest.mark.parametrize("newest_first", [False, True])
def test_a_log_that_grew_adds_only_what_is_new(replay, log, plays, day, newest_first):
    rows = [f"ann,Air,{day}"] * 3
    replay(log("user,artist,date", *rows))
    for artist in ("Low", "Air", "Air"):
        rows.insert(0 if newest_first else len(rows), f"ann,{artist},{day}")
        report = replay(log("user,artist,date", *rows))
        assert (report["listens"], report["repeated"]) == (1, len(rows) - 1)
    assert replay(log("user,artist,date", *rows))["listens"] == 0
    assert plays() == {"Air": 5, "Low": 1}


def test_a_log_in_the_order_of_users_may_grow_within(replay, log, plays):
    replay(log("user,artist", "ann,Air", "ann-b,Air"))
    assert replay(log("user,artist", "ann,Air", "ann,Air", "ann-b,Air"))["listens"] == 1
    assert plays() == {"Air": 2}


def test_a_new_file_in_a_folder_counts_even_if_it_is_like_the_last(replay, log, plays):
    for name in ("m", "a", "z"):
        folder = log("user,artist", "ann,Air", name=f"days/{name}.csv").parent
        assert replay(folder)["listens"] == 1
    assert plays() == {"Air": 3}


def test_totals_that_grew_keep_the_listens_since_and_add_up(replay, log, plays, embedded, ann):
    rows = ["ann,Air,2"]
    replay(log("user,artist,plays", *rows))
    embedded.listens([{"user": ann, "artist": "Air"}] * 30)
    for row, expected in [("ann-b,Air,1", 32), ("ann,AIR,3", 35), ("ann,Air,1", 36)]:
        rows.append(row)
        for _ in range(2):
            replay(log("user,artist,plays", *rows))
            assert plays() == {"Air": expected}


def test_changed_totals_replace_only_their_users(replay, log, plays, embedded, ann):
    replay(log("user,artist,plays", "ann,Air,2", "ann-b,Air,5", "ann-b,Low,1"))
    embedded.listens([{"user": ann, "artist": "Air"}] * 30)
    replay(log("user,artist,plays", "ann-b,Air,7", "ann-b,Low,1", "ann,Air,2"))
    assert plays() == {"Air": 32}
    assert embedded.profile(f"{ann}-b")["playcounts"] == {"Air": 7, "Low": 1}


def test_two_different_files_keep_all_their_rows(replay, log, plays):
    replay(log("user,artist", *["ann,Air"] * 3, name="monday.csv"))
    replay(log("user,artist", "ann,Air", "ann,Low", "ann,Air", name="tuesday.csv"))
    assert plays() == {"Air": 5, "Low": 1}


def test_a_later_export_under_another_name_adds_only_what_is_new(replay, log, plays):
    rows = [f"ann,Air,2024-03-0{day}" for day in range(1, 6)]
    replay(log("user,artist,date", *rows[:3], name="1.csv"), log("user,artist,date", *rows))
    assert plays() == {"Air": 5}


@pytest.mark.parametrize(
    ("header", "before", "after", "name", "cause"),
    [
        ("user,artist", "A B", "A C B", "log.csv", "put between"),
        ("user,artist", "A A", "A A B", "other.csv", "another path"),
        ("user,artist,plays", "A,1 C,1", "A,1 B,1 C,1", "log.csv", "put between"),
        ("user,artist,day", "A,20240301 B,20240302", "B,20240302 C,20240303", "2.csv", "removed"),
    ],
)
def test_what_cannot_be_told_is_refused_until_it_is_called_new(
    replay, log, plays, header, before, after, name, cause
):
    replay(log(header, *(f"ann,{row}" for row in before.split())))
    counted, file = plays(), log(header, *(f"ann,{row}" for row in after.split()), name=name)
    with pytest.raises(InputError, match=f"{cause}.*--new"):
        replay(file)
    assert plays() == counted
    report = replay(file, "--new")
    assert report["listens"] + report["totals"] == len(after.split())
    assert replay(file)["repeated"] == len(after.split())


def test_two_peoples_files_of_one_name_do_not_become_one_user(replay, log):
    replay(log("artist,uts", "Air,1709640000", name="cat/scrobbles.csv"))
    with pytest.raises(InputError, match=r"already replayed as 'scrobbles'.*--user"):
        replay(log("artist,uts", "Low,1709640000", name="dan/scrobbles.csv"))
    grown = log("artist,uts", "Air,1709640000", "Air,1709650000", name="cat/scrobbles.csv")
    assert replay(grown)["listens"] == 1


def test_a_replay_that_was_cut_off_is_finished_by_the_grown_file(
    replay, log, plays, embedded, monkeypatch
):
    queue, requests = backfill.Sender._queue, count()

    def fail_the_second(*arguments, **options):
        if next(requests) == 1:
            raise UnavailableError("cut off")
        return queue(*arguments, **options)

    monkeypatch.setattr(backfill, "ROWS_A_REQUEST", 2)
    monkeypatch.setattr(backfill.Sender, "_queue", fail_the_second)
    with pytest.raises(UnavailableError):
        replay(log("user,artist", *["ann,Air"] * 4))
    embedded.listens([{"user": "someone else", "artist": "Air"}])  # behind what was queued
    assert plays() == {"Air": 2}
    replay(log("user,artist", "ann,Low", *["ann,Air"] * 4))
    assert plays() == {"Air": 4, "Low": 1}


def test_it_says_what_was_dropped_for_an_erased_user(replay, log, embedded, ann, tmp_path):
    (avatars := tmp_path / "avatars").mkdir()
    (avatars / f"{ann}.png").write_bytes(picture(1))
    others = ["--avatars", avatars, "--groups", log("user,group", "ann,pop", name="groups.csv")]
    file = log("user,artist", "ann,Air", "ann,Air", "ann-b,Air")
    assert replay(file, *others, as_json=False) == "Applied 3 listens, 1 avatars, 1 groups.\n"
    embedded.call("DELETE", f"/v1/users/{ann}", 204)
    assert replay(file, *others, as_json=False).splitlines() == [
        "Nothing was added.",
        "1 rows had been counted already.",
        "Dropped 2 listens, 1 groups, 1 avatars of erased users.",
    ]
    assert (
        replay(log("user,artist", "ann,Air", "ann,Air", "ann-b,Air", "ann-b,Low"))["listens"] == 1
    )
    embedded.call("GET", f"/v1/users/{ann}", 404)


def test_rows_that_go_to_dead_letters_stop_it(replay, log, plays, embedded, ann):
    embedded.redis().hset(keys.user_key(ann), COUNTS, "damaged")
    with pytest.raises(InputError, match="dead letters"):
        replay(log("user,artist", "ann,Air"))
    embedded.redis().delete(keys.user_key(ann))
    replay(log("user,artist", "ann,Air"))
    assert plays() == {"Air": 1}


def test_skips_are_sent_and_are_no_plays(replay, log, plays):
    rows = ["ann,Air,Run,200000,", "ann,Low,Up,4000,", "ann,Low,Up,90000,yes"]
    header = "user,artist,track,ms_played,skipped"
    report = replay(log(header, *rows))
    assert (report["listens"], report["skips"]) == (1, 2)
    assert replay(log(header, *rows, rows[1]))["skips"] == 1
    assert plays() == {"Air": 1}


def load_as_format_1(system, path):
    """What the last release sent for bare rows, and what its store kept of the import."""
    history = read(path)
    with Client(system.url, KEY) as client:
        for batch in history.batches():
            rows = [
                {"user": user, "artist": artist, "id": f"{history.digest[:16]}:{row}"}
                for user, artist, row in batch.select("user", "artist", "row").rows()
            ]
            client.apply("POST", "/v1/listens", json=rows)
    system.redis().hset(keys.IMPORTS.key(), origin(history.digest), 1_700_000_000)


def test_a_file_that_format_1_loaded_is_known_and_so_is_what_it_grew_from(
    replay, log, plays, embedded, request
):
    request.addfinalizer(lambda: embedded.redis().delete(keys.IMPORTS.key()))
    load_as_format_1(embedded, file := log("user,artist", "ann,Air", name="same.csv"))
    assert replay(file)["listens"] == replay(file, "--new")["listens"] == 0

    load_as_format_1(embedded, log("user,artist", "ann,Low", name="appended.csv"))
    assert replay(log("user,artist", *["ann,Low"] * 3, name="appended.csv"))["listens"] == 2
    load_as_format_1(embedded, log("user,artist", "ann,Can", name="topped.csv"))
    assert replay(log("user,artist", "ann,Yes", "ann,Can", name="topped.csv"))["listens"] == 1
    load_as_format_1(embedded, first := log("user,artist", "ann,Wire", name="days/b.csv").parent)
    os.utime(first / "b.csv", (0, 0))
    assert replay(log("user,artist", "ann,Wire", name="days/a.csv").parent)["listens"] == 1
    assert plays() == {"Air": 1, "Low": 3, "Can": 1, "Yes": 1, "Wire": 2}

    document = '[{"user": "ann", "artist": "Sade"}'
    load_as_format_1(embedded, log(document, "]", name="log.json"))
    with pytest.raises(InputError, match="earlier release"):
        replay(log(document, ', {"user": "ann", "artist": "Moby"}]', name="log.json"))


def test_every_export_and_reported_file_gives_its_values_once(replay, data, embedded):
    reported = json.loads((data / "reported/expected.json").read_bytes())
    files = {data / "reported" / name: each for name, each in reported.items()}
    exports = (path for path in (data / "exports").iterdir() if path.stem != "expected")
    files |= {path: {"plays": 16, "users": 1, "artists": 7} for path in exports}
    for number, (path, expected) in enumerate(sorted(files.items())):
        if any("refusal" in name for name in expected):
            continue
        options, user = expected.get("options", []), f"listener {number}"
        if expected["users"] == 1:
            options = [*options, "--user", user]
        users = [user] if expected["users"] == 1 else playcounts(read(path))["user"].unique()
        for _ in range(2):
            replay(path, *options)
            counts = [embedded.profile(user)["playcounts"] for user in users]
            weight = ReadOptions().like_after + 1 if path.stem == "playlists" else 1
            found = {
                "plays": sum(sum(each.values()) for each in counts) // weight,
                "users": len(counts),
                "artists": len(set().union(*counts)),
            }
            assert found == {name: expected.get(name, found[name]) for name in found}, path.name
