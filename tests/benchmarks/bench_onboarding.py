"""An onboarding screen beside an artist list that is made anew."""

import tempfile
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from firstspin.arrays import numbers
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.evidence import Evidence
from firstspin.models.ranking import top
from firstspin.radio.onboarding import ListenerSample
from firstspin.simulation import SimulatedCommunity
from tests.benchmarks import load
from tests.benchmarks.bench_models import simulated
from tests.benchmarks.measure import Row, side_by_side
from tests.support.system import names, up

ARTISTS, NEWCOMERS, ROWS_A_REQUEST = 300_000, 200, 10_000


def rows(full):
    yield from arithmetic(1_000_000)
    yield from over_http(1_000_000 if full else 4_000)


def arithmetic(listeners):
    """CPU time with no request around it, for a stranger before any fit: the cheapest list."""
    size = f"simulated, {listeners:,} listeners, {ARTISTS:,} artists"
    table, hybrid, stranger = simulated(listeners, ARTISTS), Hybrid(), Evidence()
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
    yield row("first screen", "library", size, screen, listing)


def over_http(listeners):
    size = f"simulated, {listeners:,} listeners, {ARTISTS:,} artists"
    with tempfile.TemporaryDirectory() as folder, up(Path(folder) / "data") as system:
        fill(system, SimulatedCommunity.generate(listeners, ARTISTS))
        system.call("POST", "/v1/models", timeout=None)
        newcomers = [f"new-{number}" for number in range(NEWCOMERS)]
        first = names(system.get("/v1/users/anyone/onboarding"))
        yield compare(system, "first screen", size, dict.fromkeys(newcomers, ()))
        random, seen = np.random.default_rng(0), {}
        for user in newcomers:
            system.call(
                "PUT", f"/v1/users/{user}/picks", 204, json=random.choice(first, 2).tolist()
            )
            seen[user] = first + names(system.get(f"/v1/users/{user}/onboarding", seen=first))
        yield compare(system, "third screen", size, seen)


def fill(system, community):
    for part in community.catalog.select("artist").iter_slices(ROWS_A_REQUEST):
        system.http.post("/v1/catalog", json=part.to_dicts()).raise_for_status()
    for part in community.totals.iter_slices(ROWS_A_REQUEST):
        system.call("POST", "/v1/playcounts?wait=true&backfill=true", json=part.to_dicts())


def compare(system, what, size, seen):
    """The two take turns. Each user is asked for one list, so none is answered from a cache."""
    requests = [
        load.request("GET", f"/v1/users/{user}/{route}")
        for user, shown in seen.items()
        for route in (f"onboarding?{urlencode({'seen': shown}, doseq=True)}", "recommendations")
    ]
    screen, listing = np.median(load.send(system.url, requests)[0].reshape(-1, 2), axis=0)
    return row(what, "HTTP", size, screen, listing)


def row(what, interface, size, screen, listing):
    ours, other = f"{1000 * screen:.2g} ms", f"an artist list, {1000 * listing:.2g} ms"
    return Row(f"Onboarding: {what}", interface, size, ours, other, screen / listing, at_most=10)
