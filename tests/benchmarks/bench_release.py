"""Lists on one server, beside those of the release that had format 1. The two take turns."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from firstspin.simulation import SimulatedCommunity
from tests.benchmarks import load
from tests.benchmarks.bench_system import reads_of
from tests.benchmarks.measure import Row
from tests.support import ROOT
from tests.support.system import up

RELEASE, LISTENERS, ROUNDS = "a278269", 3_000, 7


def released(folder):
    """The search path on which Python finds the release."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "shared", "services"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return f"{folder}/shared:{folder}/services"


def list_rates(system, requests):
    system.like(f"fan-{time.time()}", "Air")  # so that each is made anew
    return load.send(system.url, requests, connections=16)[1]


def rows(full):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        SimulatedCommunity.generate(LISTENERS).write(folder)
        with up(folder / "new") as ours, up(folder / "old", PYTHONPATH=released(folder)) as theirs:
            theirs.env["PYTHONPATH"] = f"{folder}/shared:{folder}/services"
            reads = reads_of("/recommendations", LISTENERS)
            for system in ours, theirs:
                system.command("replay", folder / "playcounts.tsv", "--avatars", folder / "avatars")
                system.command("train")
                load.send(system.url, reads, connections=4)  # finds their neighborhoods
            turns = [[list_rates(each, reads) for each in (ours, theirs)] for _ in range(ROUNDS)]
    rate, before = np.median(turns, axis=0)
    size, other = f"{LISTENERS:,} listeners", f"{RELEASE}: {before:,.0f}/s"
    yield Row("Recommendations, made anew", "HTTP", size, f"{rate:,.0f}/s", other, rate / before, 1)
