"""The track ranker on simulated listening: its scorer, its fit, and lists over HTTP."""

import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl

from firstspin import readers
from firstspin.arrays import numbers
from firstspin.clients import backfill
from firstspin.clients.gateway import Client
from firstspin.evaluation.radio.logs import Logs
from firstspin.models.tracks import TrackRanker, Wanted
from firstspin.models.tracks.candidates import Search
from firstspin.models.tracks.features import features
from firstspin.models.tracks.history import History
from firstspin.models.tracks.lessons import lessons
from firstspin.simulation import SimulatedCommunity, simulated_sessions
from firstspin.tracks import FACT, TrackFlag
from tests.benchmarks import load
from tests.benchmarks.measure import Row, side_by_side
from tests.support.system import KEY, eventually, up

ARTISTS, TRACKS_EACH, PLAYS = 50_000, 20, 20_000
LISTENERS, DAYS = 300, 7
READS, EMPTIES, ROUNDS = 300, 3_000, 5


def simulated_logs(listeners, folder):
    community = SimulatedCommunity.generate(listeners)
    simulated_sessions(community, listeners, DAYS, end=1.7e9).write_csv(folder / "logs.csv")
    data = Logs.read(readers.read(folder / "logs.csv"))
    facts = np.zeros(len(data.artist_of), FACT)
    facts["artist"], facts["flags"] = data.artist_of, TrackFlag.LISTED
    return data.logs, facts


def timed_fit(logs, facts):
    started = time.process_time()
    return TrackRanker.fit(logs, facts), time.process_time() - started


def joined(own, moment):
    return np.hstack([own, np.broadcast_to(moment, (len(own), len(moment)))])


def scoring_row(ranker, logs, facts):
    """LightGBM learns from the same features: 150 trees of 31 leaves."""
    taught = lessons(logs[:100], facts, seed=0).next
    inputs = np.vstack([joined(each.features, each.moment) for each in taught])
    table = lightgbm.Dataset(inputs, np.concatenate([each.played for each in taught]))
    trees = lightgbm.train({"objective": "binary", "num_threads": 1, "verbose": -1}, table, 150)

    history = History.of(logs[0], logs[0]["time"][-1])
    search = Search.of(history, ranker.tracks, ranker.artists, ranker.repertoire(facts))
    candidates = search.candidates(Wanted(), np.ones(len(facts), np.bool_), numbers())
    own, moment = features(search, candidates)
    whole = joined(own, moment)
    ours, theirs = side_by_side(
        lambda: [ranker.next.scores(own, moment, candidates.scores) for _ in range(50)],
        lambda: [trees.predict(whole, num_threads=1) for _ in range(50)],
    )
    peer = f"LightGBM's predict, {theirs / 50 * 1e6:.0f} µs"
    size, own_time = f"{len(own)} candidates", f"{ours / 50 * 1e6:.0f} µs"
    return Row("Scoring tracks", "library", size, own_time, peer, theirs / ours, at_least=5)


def fill(system, folder):
    """A million tracks, some listeners to learn from, and `sim-00000` with a long log."""
    community = SimulatedCommunity.generate(LISTENERS, ARTISTS)
    fillers = [f"Take {number}" for number in range(TRACKS_EACH - 4)]
    entries = community.tracks.group_by("artist", maintain_order=True).agg(tracks="track")
    entries = entries.with_columns(pl.col("tracks").list.concat(pl.lit(fillers)))
    with Client(system.url, KEY) as client:
        backfill.send_in_parts(client, "POST", "/v1/catalog", entries.to_dicts())
    week_ago = time.time() - DAYS * 86_400
    long = simulated_sessions(community, 1, PLAYS // 8, week_ago)
    is_kept = (pl.col("ms_played") >= 30_000).cum_sum(reverse=True) <= PLAYS
    recent = simulated_sessions(community, LISTENERS, DAYS, time.time())
    pl.concat([long.filter(is_kept), recent]).write_csv(folder / "sessions.csv")
    system.command("replay", folder / "sessions.csv")
    system.call("POST", "/v1/models")
    eventually(lambda: system.get("/v1/users/sim-00000/tracks")["model_version"])


def list_row(system):
    loads = (
        [load.request("GET", "/v1/users/sim-00000/tracks")] * READS,
        [load.request("GET", "/healthz")] * EMPTIES,
    )
    rates = [[load.send(system.url, each, 16)[1] for each in loads] for _ in range(ROUNDS)]
    ours, floor = np.median(rates, axis=0)
    size = f"{ARTISTS * TRACKS_EACH:,} tracks, {PLAYS:,} plays"
    empty = f"An empty route, {floor:,.0f}/s"
    return Row("Track lists", "HTTP", size, f"{ours:,.0f}/s", empty, ours / floor, at_least=0.05)


def rows(full):
    with tempfile.TemporaryDirectory() as scratch:
        folder, few = Path(scratch), 3_000 if full else LISTENERS
        small, large = (simulated_logs(listeners, folder) for listeners in (few, 10 * few))
        TrackRanker.fit(small[0][:50], small[1])  # loads the kernels
        (ranker, short), (_, long) = timed_fit(*small), timed_fit(*large)
        yield scoring_row(ranker, *small)
        size, other = f"{10 * few:,} listeners", f"{few:,} listeners, {short:.1f} s"
        yield Row("Fitting tracks", "library", size, f"{long:.1f} s", other, long / short, None, 12)
        with up(folder / "data") as system:
            fill(system, folder)
            yield list_row(system)
