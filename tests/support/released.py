"""The version that wrote format 1, run from git to write data for today's version to open."""

import io
import json
import os
import shutil
import signal
import subprocess
import tarfile
from contextlib import contextmanager

from tests.support import ROOT, require
from tests.support.plain import picture
from tests.support.system import eventually, up

COMMIT = "a278269"
ERASED = "erased"
# Each way that format 1 could tell one listen from another.
LISTENS = [
    {"user": user, "artist": f"Band {n % 7}", **fields}
    for n in range(60)
    for user, fields in {
        "timed": {"listened_at": 60 * n},
        "precise": {"listened_at": 60 * n + 0.25, "track": f"Song {n % 9}"},
        "by-id": {"id": f"listen-{n}", "listened_at": 5, "track_id": n % 3},
        "known-artists": {"artist_id": f"band-{n % 7}", "listened_at": 60 * n},
        ERASED: {"listened_at": 60 * n},
    }.items()
]
# What today's rules for names join, and a title for each way that one could become known.
CREDITS = ["Zed feat. Yves", "Zed", "Zed ft. Xia", "B’s, The", "The B's", "Unknown Artist"]
LISTENS += [
    {"user": "credits", "artist": artist, "track": "Duet", "listened_at": 60 * n}
    for n, artist in enumerate(CREDITS * 3)
]
CATALOG = [
    {"artist": "Duran", "tracks": ["Unplayed", "Played once"], "city": "Oslo"},
    {"artist": "Wes feat. Val", "tags": ["folk"]},
]
LISTENS += [
    {"user": user, "artist": "Duran", "track": title, "listened_at": 5_000 + n, **fields}
    for n, (user, title, fields) in enumerate(
        [
            ("timed", "Played once", {}),
            ("timed", "Call 555-0100", {}),
            ("timed", "Call 555-0100", {}),
            ("timed", "Call 555-0100", {}),
            (ERASED, "Erased title", {}),
            ("timed", "Hit", {}),
            ("credits", "hit", {}),
            ("by-id", "Hit", {"id": "hit"}),
        ]
    )
]
LISTENS += [{"user": "credits", "artist": "Wes feat. Val", "listened_at": 9_000}]
UNDATED = [{"user": "undated", "artist": f"Band {n % 2}"} for n in range(14)]
TOTALS = [{"user": "timed", "artist": "Band 1", "plays": 100, "as_of": 60 * 30}]
UNREAD = [{"user": "late", "artist": "Band 1", "listened_at": 60 * n} for n in range(7)]
UNREAD_UNDATED = [{"user": "late", "artist": "Band 2"}] * 2


def _files(*paths):
    archive = subprocess.run(["git", "archive", COMMIT, *paths], cwd=ROOT, capture_output=True)
    require(archive.returncode == 0, f"the repository's history does not reach {COMMIT}")
    return tarfile.open(fileobj=io.BytesIO(archive.stdout))


def checkout(folder):
    """The settings that make a command run the released code."""
    with _files("shared", "services") as files:
        files.extractall(folder, filter="data")
    return {"PYTHONPATH": f"{folder / 'shared'}{os.pathsep}{folder / 'services'}"}


def manual():
    """The text of each of the released pages."""
    with _files("README.md", "docs") as files:
        return [files.extractfile(f).read().decode() for f in files if f.name.endswith(".md")]


def send_history(system, files, avatars):
    """All that a radio might send a second time."""
    system.command("replay", *files, "--avatars", avatars)
    system.listens(LISTENS)
    system.listens(UNDATED, headers={"Idempotency-Key": "undated"})
    system.totals(TOTALS, headers={"Idempotency-Key": "totals"})


def send_unread(system, wait):
    status, path = 200 if wait else 202, f"/v1/listens?wait={wait}"
    system.call("POST", path, status, json=UNREAD)
    system.call("POST", path, status, json=UNREAD_UNDATED, headers={"Idempotency-Key": "late"})


def write_format_1(target, code, files, avatars, users):
    """Leaves in `target` a folder `data` with unread events, `export.gz` and `answers.json`."""
    with up(target / "running", **code) as system:
        system.env |= code
        system.call("POST", "/v1/catalog", 204, json=CATALOG)
        send_history(system, files, avatars)
        system.call("PUT", "/v1/users/timed/picks", 204, json=["Band 3", "Band 2", "Unheard"])
        system.call("PUT", "/v1/users/timed/dislikes/Band 4", 204)
        system.call("PUT", "/v1/users/credits/picks", 204, json=["Zed"])
        system.call("PUT", "/v1/users/credits/dislikes/Zed ft. Xia", 204)
        system.call("PATCH", "/v1/users/timed", json={"group": "pop", "city": "Oslo"})
        token = system.call("POST", "/v1/tokens/precise")["token"]
        for user in (ERASED, users[-1]):
            system.call("DELETE", f"/v1/users/{user}", 204)
        system.call("POST", "/v1/models")

        with _paused(system.pid_of("listening"), system.pid_of("descriptor")):
            send_unread(system, wait=False)
            system.call("PUT", "/v1/users/late/avatar", 202, content=picture(3))
            shutil.copytree(system.folder, target / "data", ignore=shutil.ignore_patterns("*.pid"))
        eventually(lambda: system.profile("late")["avatar_status"] == "ready")
        system.command("export", target / "export.gz")

        named = {*users[:-1], *(row["user"] for row in LISTENS + UNDATED + UNREAD)} - {ERASED}
        answers = {
            "token": token,
            "erased": [ERASED, users[-1]],
            "profiles": {user: system.profile(user) for user in sorted(named)},
        }
    (target / "answers.json").write_text(json.dumps(answers))
    shutil.rmtree(target / "running")


@contextmanager
def _paused(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)
