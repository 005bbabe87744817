"""Lists on one server, beside those of the release that had format 1. The two take turns."""

import tempfile
from pathlib import Path

import numpy as np

from firstspin.simulation import SimulatedCommunity
from tests.benchmarks import load
from tests.benchmarks.bench_system import first_lists, reads_of
from tests.benchmarks.measure import Row
from tests.support import released
from tests.support.system import up

LISTENERS, ROUNDS = 3_000, 15


def rows(full):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        SimulatedCommunity.generate(LISTENERS).write(folder)
        code = released.checkout(folder)
        with up(folder / "new") as ours, up(folder / "old", **code) as theirs:
            theirs.env |= code
            for system in ours, theirs:
                system.command("replay", folder / "playcounts.tsv", "--avatars", folder / "avatars")
                system.command("train")
                load.send(system.url, reads_of("", LISTENERS), 4)  # finds their neighborhoods
            turns = [
                [load.send(system.url, reads, connections=16)[1] for system in (ours, theirs)]
                for reads in first_lists(LISTENERS, ROUNDS)
            ]
    rate, before = np.median(turns, axis=0)
    size, other = f"{LISTENERS:,} listeners", f"{released.COMMIT}: {before:,.0f}/s"
    yield Row("Recommendations, made anew", "HTTP", size, f"{rate:,.0f}/s", other, rate / before, 1)
