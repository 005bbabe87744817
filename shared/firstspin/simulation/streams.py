"""Days of listening for a simulated community, in which tastes can be made to shift."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from firstspin.simulation.community import SimulatedCommunity

PICKS_A_DAY = 8  # a listener's median
PLAYS_A_PICK = 3  # on average, so that some picks become likes
TRACK_SECONDS = 60
LATEST_START = 43_200  # seconds into a day


class SimulatedListening:
    """A listener picks artists as others of their scene have. A seed always gives the same days.

    >>> listening = SimulatedListening(SimulatedCommunity.generate(listeners=100))
    >>> day = listening.day([3, 42], start=86_400)
    >>> day.columns, sorted(set(day["user"]))
    (['user', 'artist', 'time'], ['sim-00003', 'sim-00042'])
    """

    def __init__(self, community: SimulatedCommunity, seed: int = 0) -> None:
        self._rng = np.random.default_rng(seed)
        self._users = community.groups["user"]
        # A listener's scene shows in the tags of most of their artists.
        tagged = community.totals.join(community.catalog, on="artist", maintain_order="left")
        tagged = tagged.with_columns(
            scene=pl.col("tags").mode().min().over("user").rank("dense") - 1
        )
        self._scenes = tagged.unique("user", maintain_order=True)["scene"].to_numpy()
        self._pool = tagged.sort("scene", maintain_order=True)["artist"]
        self._pool_sizes = np.bincount(tagged["scene"].to_numpy())

    def day(self, users: Sequence[int], start: float, shifted: float = 0.0) -> pl.DataFrame:
        """One session for each user, by index. The share `shifted` has turned to any scene."""
        rng, sizes = self._rng, self._pool_sizes
        has_shifted = rng.random(len(users)) < shifted
        any_scene = rng.integers(len(sizes), size=len(users))
        scenes = np.where(has_shifted, any_scene, self._scenes[users])
        picks = np.ceil(rng.lognormal(np.log(PICKS_A_DAY), 0.5, len(users))).astype(int)
        scenes = np.repeat(scenes, picks)
        session = pl.DataFrame(
            {
                "user": self._users.gather(np.repeat(users, picks)),
                "artist": self._pool.gather(
                    rng.integers(sizes[scenes]) + (sizes.cumsum() - sizes)[scenes]
                ),
                "time": start + np.repeat(rng.integers(LATEST_START, size=len(users)), picks),
            }
        )
        plays = rng.geometric(1 / PLAYS_A_PICK, len(session))
        listens = session[np.repeat(np.arange(len(session)), plays)]
        time = pl.col("time") + TRACK_SECONDS * pl.int_range(pl.len()).over("user")
        return listens.with_columns(time.cast(pl.Float64)).sort("time", "user")
