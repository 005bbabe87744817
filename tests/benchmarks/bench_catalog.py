"""Among 300,000 artists: a search, a screen and the list after a withdrawal, beside a list."""

from itertools import chain
from urllib.parse import urlencode

import numpy as np

from firstspin.catalog import CatalogEntry
from firstspin.clients.catalog import send_catalog
from firstspin.clients.gateway import Client, segment
from tests.benchmarks import community, load
from tests.benchmarks.measure import Row
from tests.support import DATA
from tests.support.system import KEY, names

ARTISTS, TYPED_NAMES, NEWCOMERS, WITHDRAWALS = 300_000, 60, 100, 20
LIST = "/v1/users/sim-{:05}/recommendations?model=hybrid"  # always made anew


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


def beside_lists(system, paths):
    """The seconds of each request, and the median of the lists that took turns with them."""
    lists = (LIST.format(n % 1_000) for n in range(len(paths)))
    seconds = seconds_of(system, chain.from_iterable(zip(paths, lists, strict=True)))
    return seconds[::2], np.median(seconds[1::2])


def screens(system, rng):
    """The paths of newcomers' first screens, and of their third after two picks."""
    first = names(system.get("/v1/users/anyone/onboarding"))
    third = []
    for user in range(NEWCOMERS):
        path = f"/v1/users/picking-{user}"
        system.call("PUT", f"{path}/picks", 204, json=rng.choice(first, 2).tolist())
        seen = first + names(system.get(f"{path}/onboarding", seen=first))
        third.append(f"{path}/onboarding?{urlencode({'seen': seen}, doseq=True)}")
    return [f"/v1/users/new-{user}/onboarding" for user in range(NEWCOMERS)], third


def rows_of(system, size):
    invented = invented_names(rng := np.random.default_rng(0))
    with Client(system.url, KEY) as client:
        entries = (CatalogEntry(name, tags=[f"tag {n % 500}"]) for n, name in enumerate(invented))
        send_catalog(client, entries, lambda _: None)
    searches = [
        f"/v1/artists?q={segment(typed)}"
        for name in invented[:TYPED_NAMES]
        for typed in keystrokes(name)
    ]
    seconds_of(system, [searches[0], *map(LIST.format, range(1_000))])

    def row(feature, seconds, listing):
        own, floor = f"{1000 * seconds:.3g} ms", f"an artist list {1000 * listing:.3g} ms"
        return Row(feature, "HTTP", size, own, floor, seconds / listing, at_most=10)

    searched, listing = beside_lists(system, searches)
    for percentile in 50, 95:
        yield row(f"Search, p{percentile}", np.percentile(searched, percentile), listing)
    for which, paths in zip(("first", "third"), screens(system, rng), strict=True):
        shown, listing = beside_lists(system, paths)
        yield row(f"Onboarding: {which} screen", np.median(shown), listing)
    after = []
    for user, name in enumerate(invented[:WITHDRAWALS]):
        system.call("PUT", f"/v1/withdrawn/{segment(name)}", 204)
        after.append(seconds_of(system, [LIST.format(user)]).item())
    yield row("The list after a withdrawal", np.median(after), listing)


def rows(full):
    listeners = 1_000_000 if full else 3_000
    with community.running(listeners) as (system, _):
        yield from rows_of(system, f"{ARTISTS:,} artists, {listeners:,} listeners")
