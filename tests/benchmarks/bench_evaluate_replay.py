"""`evaluate replay` beside the last release's on a real log, and beside a backfill.

The backfill's log is simulated, and has Last.fm-1K's shape.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks.measure import Row
from tests.support import COMMAND, DATA, environment, released
from tests.support.processes import family
from tests.support.system import up

LISTENS, USERS, ARTISTS, DAYS = 19_000_000, 992, 177_000, 1_500
LISTENS_A_SESSION, OWN_ARTISTS, TRACKS = 49, 2_000, 12
START, GIGABYTE = 1_108_339_200, 1e9


def skewed(rng, count, size, offset):
    """Numbers below `count`, each with a chance of about 1 / (number + offset)."""
    return (offset * ((count / offset + 1) ** rng.random(size) - 1)).astype(int)


def write_log(path, listens):
    """The first so many listens' days, grouped by user and newest first, as the real file is."""
    rng, days = np.random.default_rng(0), DAYS * listens / LISTENS
    with path.open("wb") as file:
        for user in range(USERS):
            own, size = skewed(rng, ARTISTS, OWN_ARTISTS, 20), listens // USERS
            session, place = np.divmod(np.arange(size), LISTENS_A_SESSION)
            starts = START + rng.integers(int(days * 86_400), size=session[-1] + 1)
            picks = np.repeat(skewed(rng, OWN_ARTISTS, size // 3 + 1, 3), 3)[:size]
            columns = {"artist": own[picks], "track": rng.integers(TRACKS, size=size)}
            rows = pl.DataFrame(columns).select(
                user=pl.lit(f"user_{user:06}"),
                listened_at=starts[session] + 240 * place,
                artist=pl.format("Artist {}", "artist"),
                track=pl.format("Track {}", "track"),
            )
            rows = rows.sort("listened_at", descending=True)
            rows.write_csv(file, separator="\t", include_header=not user)


def evaluate(log, **variables):
    """Seconds, and the most memory at any one time, the throwaway Redis's included."""
    started, most = time.perf_counter(), 0
    command = [*COMMAND, "evaluate", "replay", log, "--json"]
    with subprocess.Popen(
        command, env=environment(**variables), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            held = sum(each.resident_bytes for each in family(process.pid).values())
            most = max(most, held)
            time.sleep(0.5)
    assert process.returncode == 0
    return time.perf_counter() - started, most


def backfill(log):
    with up(log.with_suffix("") / "data") as system:
        started = time.perf_counter()
        system.command("replay", log)
        return time.perf_counter() - started


def real_rows(file, folder):
    """The whole log beside its first tenth. The smallest part only loads each side's kernels."""
    listens = pl.read_parquet(file).sort("listened_at", maintain_order=True)
    for name, share in ("tenth", 10), ("start", 500):
        listens.head(len(listens) // share).write_parquet(folder / f"{name}.parquet")
    release = released.checkout(folder)
    for code in {}, release:
        evaluate(folder / "start.parquet", **code)
    (ours, _), (theirs, _) = evaluate(file), evaluate(file, **release)
    few, _ = evaluate(folder / "tenth.parquet")
    same = "command", f"{len(listens):,} plays and skips", f"{ours:.0f} s"
    yield Row("evaluate replay", *same, f"{released.COMMIT}: {theirs:.0f} s", theirs / ours, 2)
    yield Row("evaluate replay, growth", *same, f"a tenth, {few:.0f} s", ours / few, at_most=10)


def rows(full):
    if (file := DATA / "logs/sessions.parquet").exists():
        with tempfile.TemporaryDirectory() as folder:
            yield from real_rows(file, Path(folder))
    listens = LISTENS if full else LISTENS // 25
    with tempfile.TemporaryDirectory() as folder:
        tenth, whole = Path(folder, "tenth.tsv"), Path(folder, "whole.tsv")
        write_log(tenth, listens // 10)
        write_log(whole, listens)
        floor = backfill(whole)
        (few_seconds, few_bytes), (seconds, most) = evaluate(tenth), evaluate(whole)

    def row(what, ours, other, figure, at_most):
        size = f"{listens:,} simulated listens"
        return Row(
            f"evaluate replay, {what}", "command", size, ours, other, figure, at_most=at_most
        )

    took, held = f"{seconds:.0f} s", f"{most / GIGABYTE:.2f} GB"
    yield row("time", took, f"a backfill, {floor:.0f} s", seconds / floor, 20)
    yield row("memory with Redis", held, "", most / GIGABYTE, 4)
    yield row("growth of time", took, f"a tenth, {few_seconds:.0f} s", seconds / few_seconds, 12)
    yield row(
        "growth of memory", held, f"a tenth, {few_bytes / GIGABYTE:.2f} GB", most / few_bytes, 12
    )
