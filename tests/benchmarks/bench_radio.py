"""Handing out a track beside a track list, over HTTP, for the same listeners."""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks import load
from tests.benchmarks.measure import Row
from tests.support.closed_loop import listen_of
from tests.support.processes import family
from tests.support.system import up

ARTISTS, TRACKS_EACH, LISTENERS = 5_000, 20, 40
REGULAR_PLAYS = 3_000
ON_AIR, ROUNDS = 20, 40  # tracks; so a listener has 20 to 60 tickets, as in three hours


def histories(plays):
    """Simulated: each listener plays a stretch of the artists, and the first of them most."""
    draws, count = np.random.default_rng(0), LISTENERS * plays
    user = np.arange(count) // plays
    artist = (user * 20 + draws.geometric(0.01, count)) % ARTISTS
    return pl.DataFrame(
        {
            "user": [f"regular-{each}" for each in user],
            "artist": [f"Artist {each}" for each in artist],
            "track": [f"Song {each % TRACKS_EACH}" for each in draws.geometric(0.2, count)],
            "listened_at": int(time.time()) - 86_400 - 1_800 * (np.arange(count) % plays),
        }
    )


def cpu_seconds(pids):
    """Of all these processes' threads, from Linux's count in nanoseconds."""
    counts = (file for pid in pids for file in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(file.read_text().split()[0]) for file in counts) / 1e9


def costs(system, requests, connections):
    """Seconds for a request: the median, the system's CPU time, and its part of the whole wait."""
    pids = family(system.process.pid)
    before = cpu_seconds(pids)
    seconds, rate = load.send(system.url, requests, connections)
    return np.median(seconds), (cpu_seconds(pids) - before) / len(requests), 1 / rate


def seconds_of_each(system, users):
    """By measure, for a handed-out track and for a list. Reporting a track is not timed."""
    tracks = [load.request("GET", f"/v1/users/{user}/tracks") for user in users]
    handing = [load.request("POST", f"/v1/users/{user}/radio/next") for user in users]
    for user in users:
        items = system.call("POST", f"/v1/users/{user}/radio/next?n={ON_AIR}")["items"]
        system.listens([listen_of(user, item, at % 3) for at, item in enumerate(items)])
    found = {1: [], 16: []}
    for turn in range(ROUNDS):
        latest = [system.get(f"/v1/users/{user}/radio/served", n=1)["items"][0] for user in users]
        system.listens([listen_of(*each, True) for each in zip(users, latest, strict=True)])
        step = 1 if turn % 2 else -1  # whichever goes first reads the listener's news
        connections = 1 if turn % 4 < 2 else 16
        both = [costs(system, each, connections) for each in (handing, tracks)[::step]]
        found[connections].append(both[::step])
    (one, cpu, _), (_, _, many) = (np.median(each, axis=0).T for each in found.values())
    return {"one at a time": one, "CPU time": cpu, "16 connections": many}


def rows(full):
    plays = 20_000 if full else REGULAR_PLAYS
    with tempfile.TemporaryDirectory() as folder, up(Path(folder, "data")) as system:
        songs = [{"title": f"Song {n}", "album": f"LP {n // 10}"} for n in range(TRACKS_EACH)]
        for first in range(0, ARTISTS, 250):
            entries = [{"artist": f"Artist {first + n}", "tracks": songs} for n in range(250)]
            system.http.post("/v1/catalog", json=entries).raise_for_status()
        histories(plays).write_parquet(file := Path(folder, "listens.parquet"))
        system.command("replay", file)
        system.command("train")
        for kind, size in ("newcomer", "newcomers"), ("regular", f"listeners of {plays:,} plays"):
            users = [f"{kind}-{n}" for n in range(LISTENERS)]
            for measure, (ours, listing) in seconds_of_each(system, users).items():
                yield Row(
                    f"Handing out a track, {measure}",
                    "HTTP",
                    f"{ARTISTS * TRACKS_EACH:,} tracks, {size}",
                    f"{1000 * ours:.2f} ms",
                    f"a track list: {1000 * listing:.2f} ms",
                    ours / listing,
                    at_most=1.5,
                )
