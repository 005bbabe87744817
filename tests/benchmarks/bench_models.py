"""Ranking one listener, against implicit's ALS folding the same listener in."""

import time

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from firstspin.arrays import Ragged, numbers
from firstspin.evaluation.models.tables import with_tags
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.evidence import Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.ranking import top
from firstspin.readers import playcounts, read
from firstspin.readers.catalog import read_catalog
from tests.benchmarks.measure import Row, side_by_side
from tests.support import DATA

LISTENERS = 200  # timed in each round
N = 20


def rows(full):
    with threadpool_limits(1):
        if DATA.is_dir():
            table = Interactions.from_frame(
                playcounts(read(DATA / "lastfm-2k" / "user_artists.dat"))
            )
            table = with_tags(table, read_catalog(DATA / "lastfm-2k" / "catalog.csv"))
            yield from compare("lastfm-2k", table, histories=(1, 10, 50))
        table = simulated(1_000_000 if full else 20_000, artists=300_000)
        yield from compare("simulated", table, histories=(10, 2_000))


def compare(name, table, histories):
    size = f"{name}, {table.shape[0]:,} listeners, {table.shape[1]:,} artists"
    Hybrid.fit(table.of_users(range(10)))  # loads the kernels
    start = time.process_time()
    hybrid = Hybrid.fit(table)
    middle = time.process_time()
    peer = AlternatingLeastSquares(64, 60, alpha=10, num_threads=1, random_state=0)
    peer.fit(csr_matrix(table.likes), show_progress=False)
    ours, theirs = middle - start, time.process_time() - middle
    megabytes = sum(array.nbytes for array in hybrid.to_arrays().values()) / 1e6
    ours_cell, other = f"{ours:.1f} s, {megabytes:.0f} MB", f"implicit ALS alone: {theirs:.1f} s"
    yield Row("Fit the hybrid", "library", size, ours_cell, other, theirs / ours)

    for likes in histories:
        ours, theirs = time_ranking(hybrid, peer, table, likes)
        other = f"implicit, 64 factors: {theirs * 1e6:.0f} µs"
        feature = f"Rank a listener (likes: {likes:,})"
        yield Row(feature, "library", size, f"{ours * 1e6:.0f} µs", other, theirs / ours, 1)


def time_ranking(hybrid, peer, table, likes):
    """Seconds a listener. Each side starts from its own form of the likes, and leaves them out."""
    rng, community, artists = np.random.default_rng(0), table.community, table.shape[1]
    histories = []
    for _ in range(LISTENERS):
        liked = np.empty(0, np.int32)
        while len(liked) < likes:  # a long history is several listeners' together
            liked = np.union1d(liked, table.liked_by(rng.integers(table.shape[0])))
        histories.append(np.sort(rng.choice(liked, likes, replace=False)))
    plays = numbers(rng.integers(6, 500, likes))
    ones = np.ones(likes, np.float32)
    matrices = [csr_matrix((ones, h, [0, likes]), shape=(1, artists)) for h in histories]

    def ours():
        for listener in (Evidence(liked, plays, liked) for liked in histories):
            allowed = np.ones(artists, bool)
            allowed[listener.liked] = False
            top(hybrid.scores(listener, community), community.fans, N, allowed)

    def theirs():
        for matrix in matrices:
            peer.recommend(0, matrix, N=N, recalculate_user=True)

    return [seconds / LISTENERS for seconds in side_by_side(ours, theirs, rounds=5)]


def simulated(listeners, artists, likes=40, scenes=200):
    """Each listener draws from one scene and from everything, both by a power law."""
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(listeners, dtype=np.int32), likes)
    items = (artists * rng.random(len(users)) ** 4).astype(np.int32)
    in_scene = rng.random(len(users)) < 0.7
    items = np.where(in_scene, items - items % scenes + users % scenes, items)
    tags = scenes + (5_000 * rng.random((artists, 5)) ** 3).astype(np.int32)
    tags[:, 0] = np.arange(artists) % scenes
    tags = Ragged(tags.ravel(), np.full(artists, 5, np.int32))
    plays = rng.integers(6, 200, len(users))
    return Interactions.from_numbers(users, items, plays, (listeners, artists), tags)
