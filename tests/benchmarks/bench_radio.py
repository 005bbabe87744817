"""Handing out a track beside a track list, over HTTP, for the same listeners."""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks import load
from tests.benchmarks.measure import Row
from tests.support.closed_loop import listen_of
from tests.support.system import up

ARTISTS, TRACKS_EACH, LISTENERS = 5_000, 20, 40
REGULAR_PLAYS = 3_000
ON_AIR, ROUNDS = 30, 20  # tracks; so a listener has 30 to 50 tickets, as in three hours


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


def seconds_of_each(system, users):
    """The median seconds for a request of each kind. Each track is reported, outside the timing."""
    tracks = [load.request("GET", f"/v1/users/{user}/tracks") for user in users]
    handing = [load.request("POST", f"/v1/users/{user}/radio/next") for user in users]
    for user in users:
        items = system.call("POST", f"/v1/users/{user}/radio/next?n={ON_AIR}")["items"]
        system.listens([listen_of(user, item, at % 3) for at, item in enumerate(items)])
    found = []
    for turn in range(ROUNDS):
        latest = [system.get(f"/v1/users/{user}/radio/served", n=1)["items"][0] for user in users]
        system.listens([listen_of(*each, True) for each in zip(users, latest, strict=True)])
        step = 1 if turn % 2 else -1  # whichever goes first reads the listener's news
        found.append([load.send(system.url, each)[0] for each in (handing, tracks)[::step]][::step])
    return np.median(found, axis=(0, 2))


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
            ours, listing = seconds_of_each(system, [f"{kind}-{n}" for n in range(LISTENERS)])
            yield Row(
                "Handing out a track",
                "HTTP",
                f"{ARTISTS * TRACKS_EACH:,} tracks, {size}",
                f"{1000 * ours:.2f} ms",
                f"a track list: {1000 * listing:.2f} ms",
                ours / listing,
                at_most=1.5,
            )
