"""A radio's listeners, invented: who plays what, and what their pictures look like."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firstspin.arrays import Numbers, numbers
from firstspin.errors import InputError
from firstspin.simulation.avatars import avatar
from firstspin.simulation.scenes import GROUPS, SCENES, artist_names, track_names

TRACKS_PER_ARTIST = 4
_PICKS = 54  # a listener's median; some picks repeat, which leaves about 50 artists on average
_PICKS_FROM = (0.5, 0.25, 0.25)  # the listener's scene, their group, everything
_ZIPF_OFFSET = 8  # flattens the very top of the chart, as on real services
_LISTENERS_AT_ONCE = 20_000
_GROUP_OF_SCENE = numbers([GROUPS.index(scene.group) for scene in SCENES])
_MEMBER, _NEWCOMER = 1, 2  # separate random streams


@dataclass(frozen=True, eq=False)
class SimulatedCommunity:
    """Listeners in groups and scenes. The same arguments always give the same community.

    >>> community = SimulatedCommunity.generate(listeners=100)
    >>> community.totals.columns, community.groups["user"][42]
    (['user', 'artist', 'plays'], 'sim-00042')
    """

    totals: pl.DataFrame  # user, artist, plays; in the order of users
    groups: pl.DataFrame  # user, group; a user's index is their row here
    catalog: pl.DataFrame  # artist, city, tags
    tracks: pl.DataFrame  # artist, track
    seed: int
    _palettes: Numbers  # for each user, the scene whose colours their picture has

    @classmethod
    def generate(
        cls,
        listeners: int = 3000,
        artists: int | None = None,
        seed: int = 0,
        picture_signal: float = 0.8,
    ) -> Self:
        """Invent a community. The number of artists grows with it, unless it is given.

        `picture_signal` is the share of listeners whose picture has their own scene's colours.
        The others pick a scene's colours at random.
        """
        if artists is None:
            artists = int(40 * max(listeners, 1) ** 0.5)
        if listeners < 1 or artists < len(SCENES) or seed < 0 or not 0 <= picture_signal <= 1:
            raise InputError(
                f"A simulated community needs at least 1 listener and {len(SCENES)} artists, "
                "a seed of 0 or more, and a picture signal from 0 to 1."
            )
        rng = np.random.default_rng(seed)
        scenes = numbers(rng.integers(len(SCENES), size=listeners))
        users = pl.Series("user", [f"sim-{n:05}" for n in range(listeners)])
        catalog = _catalog(artists, rng)
        names = catalog["artist"]
        totals = _totals(scenes, artists, rng).with_columns(
            user=pl.lit(users).gather("user"), artist=pl.lit(names).gather("artist")
        )
        groups = pl.DataFrame([users, pl.Series("group", GROUPS).gather(_GROUP_OF_SCENE[scenes])])
        performers = names.gather(np.repeat(np.arange(artists), TRACKS_PER_ARTIST))
        tracks = pl.DataFrame({"artist": performers, "track": track_names(len(performers), rng)})
        follows_taste = rng.random(listeners) < picture_signal
        palettes = np.where(follows_taste, scenes, rng.integers(len(SCENES), size=listeners))
        return cls(totals, groups, catalog, tracks, seed, numbers(palettes))

    def avatar(self, user_index: int) -> bytes:
        """This listener's picture, a 128 × 128 JPEG."""
        rng = np.random.default_rng([self.seed, _MEMBER, user_index])
        return avatar(self._palettes[user_index], rng)

    def newcomer(self, group: str, seed: int = 0) -> bytes:
        """The picture of someone outside the community, in colours typical of `group`."""
        if group not in GROUPS:
            raise InputError(f"There is no group {group!r}: use one of {', '.join(GROUPS)}.")
        rng = np.random.default_rng([self.seed, _NEWCOMER, GROUPS.index(group), seed])
        return avatar(rng.choice(np.flatnonzero(GROUPS.index(group) == _GROUP_OF_SCENE)), rng)

    def write(self, folder: Path) -> None:
        """Write playcounts.tsv, groups.csv, catalog.csv and avatars/<user>.jpg."""
        (folder / "avatars").mkdir(parents=True, exist_ok=True)
        self.totals.write_csv(folder / "playcounts.tsv", separator="\t")
        self.groups.write_csv(folder / "groups.csv")
        self.catalog.write_csv(folder / "catalog.csv")
        for index, user in enumerate(self.groups["user"]):
            (folder / "avatars" / f"{user}.jpg").write_bytes(self.avatar(index))


def _scenes_of_artists(artists: int) -> Numbers:
    """Artists are numbered by fame, and dealt to the groups and their scenes in turn."""
    in_turn = np.arange(len(SCENES)).reshape(len(GROUPS), -1).T
    return numbers(np.resize(in_turn, artists))


def _catalog(artists: int, rng: np.random.Generator) -> pl.DataFrame:
    scenes = [SCENES[number] for number in _scenes_of_artists(artists)]
    return pl.DataFrame(
        {
            "artist": artist_names(artists, rng),
            "city": [scene.cities[rng.integers(len(scene.cities))] for scene in scenes],
            "tags": [f"{scene.group}|{scene.tags}" for scene in scenes],
        }
    )


def _totals(scenes: Numbers, artists: int, rng: np.random.Generator) -> pl.DataFrame:
    """User, artist and plays, the first two by number."""
    tastes = _tastes(artists)
    blocks = []
    for first in range(0, len(scenes), _LISTENERS_AT_ONCE):
        users = np.arange(first, min(first + _LISTENERS_AT_ONCE, len(scenes)))
        pickers = np.repeat(
            users, np.ceil(rng.lognormal(np.log(_PICKS), 0.5, len(users))).astype(int)
        )
        picks = np.empty_like(pickers)
        scene_of_pick = scenes[pickers]
        for scene, taste in enumerate(tastes):
            own = np.flatnonzero(scene_of_pick == scene)
            picks[own] = rng.permutation(
                np.repeat(np.arange(artists), rng.multinomial(len(own), taste))
            )
        pairs, times_picked = np.unique(pickers * artists + picks, return_counts=True)
        plays = np.ceil(times_picked**1.5 * rng.lognormal(2.0, 1.3, len(pairs)))
        columns = {"user": pairs // artists, "artist": pairs % artists, "plays": plays}
        blocks.append(pl.DataFrame(columns).cast(pl.Int32))
    return pl.concat(blocks)


def _tastes(artists: int) -> NDArray[np.float64]:
    """For each scene, the chance that one pick falls on each artist: (scenes, artists)."""
    fame = 1 / (np.arange(artists) + _ZIPF_OFFSET)
    scenes = _scenes_of_artists(artists)
    in_scene = scenes == np.arange(len(SCENES))[:, None]
    in_group = _GROUP_OF_SCENE[scenes] == _GROUP_OF_SCENE[:, None]
    pools = np.array([in_scene, in_group, np.ones_like(in_scene)]) * fame
    return np.tensordot(_PICKS_FROM, pools / pools.sum(axis=2, keepdims=True), axes=1)
