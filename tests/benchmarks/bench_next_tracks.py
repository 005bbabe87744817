"""A running system on real plays and skips: its fit, and its lists beside `evaluate radio`'s.

Four folds of users are loaded, and the fifth is scored. Without `--full`, logs are cut short.
"""

import re
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from firstspin import readers
from firstspin.clients import backfill
from firstspin.clients.gateway import Client
from firstspin.evaluation.radio.logs import Logs
from firstspin.evaluation.radio.protocol import RadioPlan, Station
from firstspin.listen_log import How
from tests.benchmarks.measure import Row
from tests.support import DATA
from tests.support.system import KEY, eventually, up

SHORT_ROWS = 2_000
MOST_GIGABYTES = 4


def listens(user, log, later=0.0):
    """Artists and tracks are named by their numbers."""
    columns = {
        "artist": log["artist"].copy(),
        "track": log["track"].copy(),
        "listened_at": log["time"] + later,
        "skipped": log["how"] == How.SKIPPED,
    }
    names = pl.col("artist", "track").cast(pl.String)
    return pl.DataFrame(columns).with_columns(names, user=pl.lit(user))


def load(system, logs, folder):
    """The seconds that the replay takes, and the fit's."""
    rows = pl.concat(listens(f"u{number}", log) for number, log in enumerate(logs))
    rows.write_parquet(folder / "logs.parquet")
    entries = rows.group_by("artist").agg(tracks=pl.col("track").unique()).sort("artist")
    with Client(system.url, KEY) as client:
        backfill.send_in_parts(client, "POST", "/v1/catalog", entries.to_dicts())
    started = time.perf_counter()
    system.command("replay", folder / "logs.parquet")
    seconds = time.perf_counter() - started
    system.call("POST", "/v1/models")
    eventually(lambda: system.get("/v1/users/nobody/tracks")["model_version"])
    return seconds, system.get("/v1/models")["snapshots"][0]["seconds"]


def served_lists(system, user, moment):
    """For a new user with this past, moved to the present. The next tracks, and unheard ones."""
    system.listens(listens(user, moment.past, time.time() - moment.now).to_dicts())
    answers = [system.get(f"/v1/users/{user}/tracks", unheard=each) for each in (False, True)]
    system.http.delete(f"/v1/users/{user}").raise_for_status()
    return [[int(item["track"]) for item in answer["items"]] for answer in answers]


def hits(lists, moment):
    truths = moment.next_tracks(), moment.week()
    return [np.isin(own, truth).sum() for own, truth in zip(lists, truths, strict=False)]


def peak_gigabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 2**20


def rows(full):
    if not (file := DATA / "logs/sessions.parquet").exists():
        return
    data, plan = Logs.read(readers.read(file)), RadioPlan(moments=20)
    logs = {
        u: log if full else log[:SHORT_ROWS] for u, log in zip(data.users, data.logs, strict=True)
    }
    scored = [user for user in logs if int(user[1:]) % 5 == 1]
    others = [log for user, log in logs.items() if user not in scored]
    moments = [moment for user in scored for moment in plan.moments_of(user, logs[user])]

    with tempfile.TemporaryDirectory() as scratch, up(Path(scratch) / "data") as system:
        replay, fit = load(system, others, Path(scratch))
        size, peak = f"{sum(map(len, others)):,} rows", peak_gigabytes(system.pid_of("trainer"))
        if full:  # a fit learns from as many moments in short logs as in long ones
            other = f"Their replay, {replay:.1f} s"
            yield Row("A fit", "HTTP", size, f"{fit:.1f} s", other, fit / replay, at_most=2)
        yield Row("A fit's memory", "HTTP", size, f"{peak:.2f} GB", "", peak, None, MOST_GIGABYTES)
        served = [hits(served_lists(system, f"new{n}", m), m) for n, m in enumerate(moments)]

    station = Station.fit(others, data.artist_of, plan)
    evaluated = [hits(station.lists(moment), moment) for moment in moments]
    precisions = np.mean(served, axis=0) / 10, np.mean(evaluated, axis=0) / 10
    for task, ours, theirs in zip(("next", "unheard"), *precisions, strict=True):
        size, other = f"{len(moments)} moments", f"evaluate radio, {theirs:.4f}"
        yield Row(
            f"Precision, {task}", "HTTP", size, f"{ours:.4f}", other, ours / theirs, 0.95, 1.05
        )
