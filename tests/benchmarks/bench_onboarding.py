"""An onboarding screen beside an artist list that is made anew. `catalog` times them over HTTP."""

import numpy as np

from firstspin.arrays import numbers
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.evidence import Evidence
from firstspin.models.ranking import top
from firstspin.radio.onboarding import ListenerSample
from tests.benchmarks.bench_models import simulated
from tests.benchmarks.measure import Row, side_by_side

ARTISTS, LISTENERS = 300_000, 1_000_000


def rows(full):
    """CPU time with no request around it, for a stranger before any fit: the cheapest list."""
    size = f"simulated, {LISTENERS:,} listeners, {ARTISTS:,} artists"
    table, hybrid, stranger = simulated(LISTENERS, ARTISTS), Hybrid(), Evidence()
    community, welcome = table.community, np.ones(table.shape[1], bool)
    [seconds] = side_by_side(lambda: ListenerSample.drawn_from(table, 0), rounds=1)
    yield Row("Onboarding: a new sample", "library", size, f"{seconds:.2f} s", "", seconds)
    sample = ListenerSample.drawn_from(table, 0)

    def make_screen():
        scores = hybrid.scores(stranger, community)
        sample.screen(stranger, numbers(), scores, community.fans, welcome, 12)

    def make_list():
        top(hybrid.scores(stranger, community), community.fans, 20, welcome)

    screen, listing = side_by_side(make_screen, make_list, rounds=101)
    ours, other = f"{1000 * screen:.2g} ms", f"an artist list, {1000 * listing:.2g} ms"
    yield Row(
        "Onboarding: first screen", "library", size, ours, other, screen / listing, at_most=10
    )
