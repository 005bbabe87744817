"""How much of the radio simulated listeners play through, over HTTP, on the reference data."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from firstspin.evaluation.intervals import difference, mean
from tests.benchmarks.measure import Row
from tests.support import DATA, closed_loop
from tests.support.system import up


@contextmanager
def holding_out(file, avatars=None):
    with tempfile.TemporaryDirectory() as folder, up(Path(folder, "data")) as system:
        yield system, closed_loop.hold_out(system, file, Path(folder), avatars)


def first_fifty():
    with holding_out(DATA / "lastfm-2k/user_artists.dat") as (system, likes):
        outcome = closed_loop.listen(system, likes, tracks=50)
    played, size = mean(outcome.played.mean(axis=1)), f"{len(likes)} simulated listeners"
    artists, fewest = f"{outcome.artists.mean():.1f} on average", outcome.artists.min()
    yield Row("First 50 tracks played through", "HTTP", size, f"{played}", "", played.value, 0.43)
    yield Row("Fewest artists in them", "HTTP", size, artists, "", fewest, at_least=25)
    yield Row("Tracks that broke a rule", "HTTP", size, "", "", outcome.broken, at_most=0)


def what_a_picture_adds():
    avatars = DATA / "fans/avatars"
    with holding_out(DATA / "fans/playcounts.tsv", avatars) as (system, likes):
        faceless = {f"{user} unseen": own for user, own in likes.items()}
        without = closed_loop.listen(system, faceless, tracks=10).played.mean(axis=1)
        for user in likes:
            system.upload(user, (avatars / f"{user}.jpg").read_bytes())
        ours = closed_loop.listen(system, likes, tracks=10).played.mean(axis=1)
    added = difference(ours, without)
    size, figures = f"{len(likes)} simulated listeners", f"{ours.mean():.3f}; {added:+.3f}"
    other = f"with no picture: {without.mean():.3f}"
    yield Row("First 10 with a picture", "HTTP", size, figures, other, added.value)


def rows(full):
    if DATA.is_dir():
        yield from first_fifty()
        yield from what_a_picture_adds()
