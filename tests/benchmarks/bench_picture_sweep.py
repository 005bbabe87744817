"""Leave-one-out precision at 30 values of k, at the size of the paper's data (simulated)."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from firstspin.arrays import numbers
from firstspin.evaluation.pictures.sweep import hits_by_k
from firstspin.models.interactions import Interactions, Vocabulary
from firstspin.models.pictures.neighbors import nearest
from firstspin.pictures import descriptor
from firstspin.simulation import SimulatedCommunity, simulated_codes
from tests.benchmarks.measure import Row, side_by_side

USERS, ARTISTS, N = 3_000, 48_868, 20
KS = list(range(25, 751, 25))


def ours(codes, likes):
    users = numbers(range(USERS))
    neighbors = nearest(descriptor("cs"), codes, users, users, KS[-1])
    return hits_by_k(likes, users, neighbors, N)[:, KS]


def with_scipy(codes, likes):
    """Adds only the new neighbors' votes at each k, and ranks only the artists who have a vote."""
    distances = cdist(codes, codes, "cityblock")
    np.fill_diagonal(distances, np.inf)
    order = np.argsort(distances, kind="stable")
    fans, liked = likes.sum(axis=0).astype(np.int64), likes.astype(bool).toarray()
    votes = csr_array(likes.shape, dtype=np.float32)
    hits = np.empty((USERS, len(KS)), int)
    for column, (before, k) in enumerate(zip([0, *KS], KS, strict=False)):
        voters = order[:, before:k].ravel()
        starts = np.arange(USERS + 1) * (k - before)
        votes += (
            csr_array((np.ones(len(voters), np.float32), voters, starts), (USERS, USERS)) @ likes
        )
        for user in range(USERS):
            row = slice(votes.indptr[user], votes.indptr[user + 1])
            artists, tally = votes.indices[row], votes.data[row].astype(np.int64)
            own = liked[user, artists]
            keys = (tally * USERS + fans[artists] - own) * ARTISTS - artists
            hits[user, column] = own[np.argpartition(keys, -N)[-N:]].sum()
    return hits


def rows(full):
    community = SimulatedCommunity.generate(USERS, ARTISTS, seed=1)
    users, artists = Vocabulary(community.groups["user"]), Vocabulary(community.catalog["artist"])
    user, artist, plays = community.totals
    likes = Interactions.from_numbers(
        users.numbers(user), artists.numbers(artist), plays, shape=(USERS, ARTISTS)
    ).likes
    codes = simulated_codes(USERS, seed=1)

    hits = {}
    seconds, scipy_seconds = side_by_side(
        lambda: hits.update(ours=ours(codes, likes)),
        lambda: hits.update(scipy=with_scipy(codes, likes)),
        rounds=3,
    )
    np.testing.assert_array_equal(hits["ours"], hits["scipy"])
    yield Row(
        f"Picture-neighbors at {len(KS)} values of k: speed-up",
        "library",
        f"{USERS:,} users, {ARTISTS:,} artists, simulated",
        f"{seconds:.2f} s",
        f"scipy, {scipy_seconds:.1f} s",
        scipy_seconds / seconds,
        at_least=10,
    )
