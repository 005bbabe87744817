"""Among 300,000 artists: a search, and the list after a withdrawal, beside an ordinary list."""

import numpy as np

from firstspin.catalog import CatalogEntry
from firstspin.clients.catalog import send_catalog
from firstspin.clients.gateway import Client, segment
from tests.benchmarks import community, load
from tests.benchmarks.measure import Row
from tests.support import DATA
from tests.support.system import KEY

ARTISTS, TYPED_NAMES, WITHDRAWALS = 300_000, 60, 20


def invented_names(rng):
    """Made of the words of real names, so that prefixes are as crowded as real ones."""
    lines = (DATA / "lastfm-2k" / "artists.dat").read_text().split("\n")[1:-1]
    words = np.array([word for line in lines for word in line.split("\t")[1].split()])
    lengths = rng.choice([2, 2, 2, 3, 4], ARTISTS)
    return [
        " ".join(own[:n]) for own, n in zip(rng.choice(words, (ARTISTS, 4)), lengths, strict=True)
    ]


def keystrokes(name):
    """Each beginning of the name, and the whole with two letters swapped."""
    return [*(name[:end] for end in range(1, len(name) + 1)), name[0] + name[2:0:-1] + name[3:]]


def seconds_of(system, paths):
    return load.send(system.url, [load.request("GET", path) for path in paths])[0]


def rows(full):
    listeners = 1_000_000 if full else 3_000
    size = f"{ARTISTS:,} artists, {listeners:,} listeners"
    names = invented_names(np.random.default_rng(0))
    lists = [f"/v1/users/sim-{user:05}/recommendations?model=hybrid" for user in range(200)]
    with community.running(listeners) as (system, _), Client(system.url, KEY) as client:
        entries = (CatalogEntry(name, tags=[f"tag {n % 500}"]) for n, name in enumerate(names))
        send_catalog(client, entries, lambda _: None)
        system.call("POST", "/v1/models", timeout=None)
        searches = [
            f"/v1/artists?q={segment(typed)}"
            for name in names[:TYPED_NAMES]
            for typed in keystrokes(name)
        ]
        seconds_of(system, [*lists, searches[0]])
        ordinary, searched = np.median(seconds_of(system, lists)), seconds_of(system, searches)
        after = []
        for name, path in zip(names[:WITHDRAWALS], lists, strict=False):
            system.call("PUT", f"/v1/withdrawn/{segment(name)}", 204)
            after.append(seconds_of(system, [path]).item())

    floor = f"an artist list {1000 * ordinary:.3g} ms"
    for feature, seconds in (
        ("Search, p50", np.median(searched)),
        ("Search, p95", np.percentile(searched, 95)),
        ("The list after a withdrawal", np.median(after)),
    ):
        own = f"{1000 * seconds:.3g} ms"
        yield Row(feature, "HTTP", size, own, floor, seconds / ordinary, at_most=10)
