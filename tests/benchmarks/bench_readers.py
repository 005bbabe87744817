"""Reading a generated file in the layout of Last.fm-1K, beside pandas.

Each reader runs in a process of its own, so that its peak memory is its own.
"""

import csv
import gzip
import resource
import statistics
import sys
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

from tests.benchmarks.measure import Row

ROWS_PER_USER, ARTISTS_PER_USER = 19_000, 1_000
ARTISTS, TRACKS = 170_000, 1_500_000  # about as many as the real set has
WORDS = ["the", "night", "of", "love", "black", "river", "electric", "dream", "girl", "radio"]
ODD_NAMES = [
    "Sigur Rós {}",
    "坂本龍一 {}",
    "Кино {}",
    '"Weird Al" {}',
    '12" mix {}',
    "Earth, Wind {}",
]


def write_listens(path, count):
    """Long-tailed artists and tracks, with the real set's accents, scripts, quotes and gaps."""
    import numpy as np
    import polars as pl

    random = np.random.default_rng(0)

    def catalogue(size):
        words = random.choice(WORDS, (size, 2)).tolist()
        names = [
            ODD_NAMES[n % 71].format(n) if n % 71 < len(ODD_NAMES) else f"{a} {b} {n}".title()
            for n, (a, b) in enumerate(words)
        ]
        ids = [str(uuid.UUID(bytes=random.bytes(16))) if n % 9 else None for n in range(size)]
        return pl.DataFrame({"id": ids, "name": names})

    artists, tracks = catalogue(ARTISTS), catalogue(TRACKS)
    users = count // ROWS_PER_USER + 1
    tastes = (random.random((users, ARTISTS_PER_USER)) ** 4 * ARTISTS).astype(int)
    with path.open("wb") as file:
        for start in range(0, count, 500_000):
            row = np.arange(start, min(start + 500_000, count))
            rank = (random.random(len(row)) ** 2 * ARTISTS_PER_USER).astype(int)
            artist = tastes[row // ROWS_PER_USER, rank]
            track = artist * (TRACKS // ARTISTS) + random.integers(TRACKS // ARTISTS, size=len(row))
            seconds = (
                1_245_000_000 - row % ROWS_PER_USER * 7_000 - random.integers(7_000, size=len(row))
            )
            columns = [
                "user_" + pl.Series(row // ROWS_PER_USER).cast(str).str.zfill(6),
                pl.from_epoch(pl.Series(seconds)).dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
                *artists[artist],
                *tracks[track],
            ]
            frame = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
            frame.write_csv(file, separator="\t", include_header=False, quote_style="never")


def by_firstspin():
    from firstspin.readers import read

    return lambda path: read(path).check().rows


def by_inspect():
    from firstspin.readers import playcounts, read

    return lambda path: playcounts(read(path))["plays"].sum()


def by_pandas(**tuning):
    import pandas as pd

    def run(path):
        table = pd.read_csv(
            path, sep="\t", header=None, quoting=csv.QUOTE_NONE, parse_dates=[1], **tuning
        )
        assert table[1].dtype.kind == "M"
        return len(table)

    return run


def by_tuned_pandas():
    """Only the four columns that firstspin keeps, and with no search for missing values."""
    return by_pandas(usecols=[0, 1, 3, 5], na_filter=False, date_format="ISO8601")


def measured(reader, path, count):
    """Seconds by the clock, and peak megabytes."""
    run = reader()
    start = time.perf_counter()
    assert run(path) == count
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:  # spawn inherits our peak
        return pool.submit(function, *arguments).result()


def seconds_to_refuse(path):
    from firstspin.errors import TooLargeError
    from firstspin.readers import read

    line = b"user_000001\t2009-05-04T23:08:57Z\t\tAir\t\tLa femme d'argent\n"
    path.write_bytes(gzip.compress(line * 200_000) * 1_000)
    start = time.process_time()
    try:
        read(path).check()
    except TooLargeError:
        return time.process_time() - start
    raise AssertionError("the archive was read")


def refusal_of_a_workbook(path):
    """Seconds and peak megabytes, for one whose few cells lie gigabytes apart."""
    import openpyxl

    from firstspin.errors import TooLargeError
    from firstspin.readers import read

    book = openpyxl.Workbook()
    for row in range(1, 1_000_000, 100):
        book.active.cell(row, 16_384, 1)
    book.save(path)

    def refuse(path):
        with suppress(TooLargeError):
            read(path)
            return "read"
        return "refused"

    return measured(lambda: refuse, path, "refused")


def rows(full):
    count, rounds = (19_000_000, 3) if full else (2_000_000, 5)
    size = f"{count:,} rows"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "listens.tsv")
        apart(write_listens, path, count)
        readers = (by_firstspin, by_pandas, by_tuned_pandas)
        runs = [
            [figure for reader in readers for figure in apart(measured, reader, path, count)]
            for _ in range(rounds)
        ]
        medians = map(statistics.median, zip(*runs, strict=True))
        ours, our_peak, plain, _, tuned, their_peak = medians
        counting, counting_peak = apart(measured, by_inspect, path, count)
        refusal = apart(seconds_to_refuse, Path(folder, "listens.tsv.gz"))
        seconds, peak_mb = apart(refusal_of_a_workbook, Path(folder, "listens.xlsx"))

    for name, theirs in [("pandas read_csv", plain), ("pandas read_csv, tuned", tuned)]:
        peer = f"{name}, {theirs:.1f} s"
        yield Row("Read Last.fm-1K", "library", size, f"{ours:.1f} s", peer, theirs / ours, 2)
    peer = f"pandas read_csv, tuned, {their_peak:,.0f} MB"
    for feature, result, peak in [
        ("Read Last.fm-1K, peak GB", f"{our_peak:,.0f} MB", our_peak),
        (
            "Read and count, peak GB",
            f"{counting_peak:,.0f} MB, {counting:.1f} s",
            counting_peak,
        ),
    ]:
        yield Row(feature, "library", size, result, peer, peak / 1e3, at_most=1)
    result = f"{refusal:.2f} CPU s"
    yield Row("Refuse a .gz bomb, seconds", "library", "11 GB", result, "", refusal, at_most=2)
    result = f"{seconds:.2f} s, {peak_mb:,.0f} MB"
    yield Row(
        "Refuse an xlsx bomb, seconds", "library", "16 G cells", result, "", seconds, at_most=2
    )
