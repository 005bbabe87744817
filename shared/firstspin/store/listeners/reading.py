"""Reads all that a list is made from, in one round trip."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from firstspin.arrays import NO_ROWS, Numbers, Ragged, numbers
from firstspin.models.evidence import PICTURE_UNTIL_LIKES, Community, Evidence
from firstspin.store import Database, key
from firstspin.store.artists import ArtistNames
from firstspin.store.neighborhoods import Neighborhood, packed, unpacked

AvatarStatus = Literal["none", "pending", "ready", "generic"]
Mode = Literal["normal", "no-pictures", "chart"]

PEERS = 250
MOST_ARTISTS_FOR_PEERS = 25


@dataclass(frozen=True, slots=True)
class Situation:
    """What holds for everyone at the moment of a read."""

    community: Community
    index_changes: int
    catalog_version: int
    model_version: int | None
    mode: Mode


@dataclass(frozen=True, slots=True)
class Listener:
    stamp: bytes  # differs once anything that was read has changed
    situation: Situation
    evidence: Evidence = field(default_factory=Evidence)
    name: str | None = None  # None for a user who is not known
    number: int | None = None
    city: str | None = None
    avatar_status: AvatarStatus = "none"
    neighborhood: Neighborhood | None = None

    @property
    def good_until(self) -> float:
        return self.neighborhood.expires_at if self.neighborhood else math.inf


class UnchangedError(Exception):
    """All is as it was at the read that gave the stamp."""


class Listeners:
    """Keeps a copy of every artist's fans, which each read brings exactly up to date."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._settings = database.settings
        self._fans = numbers()
        self._cursor = b""
        self._catalog_version = 0
        self.artist_names = ArtistNames(database)

    async def read(
        self, user: str | int, with_picture: bool = False, known_stamp: bytes = b""
    ) -> Listener:
        """Picture and neighbors are left out once the hybrid has no use for them, unless asked."""
        by = "name" if isinstance(user, str) else "number"
        until_likes = math.inf if with_picture else PICTURE_UNTIL_LIKES
        return await self._read(by, user, until_likes, known_stamp)

    async def stranger(self, neighbors: Numbers) -> Listener:
        """Someone of whom only their picture-neighbors are known."""
        return await self._read("neighbors", packed(neighbors), 0, b"")

    async def peers(self, listener: Listener) -> Ragged:
        """The likes of recent fans of the listener's strongest artists."""
        fans, own = listener.situation.community.fans, listener.evidence
        strongest = np.concatenate([own.picked, own.played[np.argsort(-own.plays, kind="stable")]])
        strongest = strongest[fans[strongest] > 0][:MOST_ARTISTS_FOR_PEERS]
        # The rarest go first, and leave the places that they cannot fill to the others.
        asked = strongest[np.argsort(fans[strongest], kind="stable")].tolist()
        likes = _ragged(
            await self._database.call("read_peers", listener.number or 0, PEERS, *asked)
        )
        # Artists added since the listener was read are beyond `fans`.
        if likes.values.max(initial=0) < len(fans):
            return likes
        rows = np.split(likes.values, np.cumsum(likes.lengths)[:-1])
        return Ragged.of(row[row < len(fans)] for row in rows)

    async def set_mode(self, mode: Mode) -> None:
        await self._database.command("HSET", key("meta"), "mode", mode)

    async def _read(
        self, by: str, user: str | int | bytes, until_likes: float, stamp: bytes
    ) -> Listener:
        settings, cursor, fans = self._settings, self._cursor, self._fans
        pictures = settings.descriptor, settings.generic_avatar_users, until_likes
        reply = await self._database.call("read_listener", cursor, by, user, *pictures, stamp)
        if reply is None:
            raise UnchangedError
        stamp, state, neighbor_likes, *own = reply
        situation = self._situation(fans, *state)
        if not own:
            return Listener(stamp, situation, Evidence(neighbor_likes=_ragged(neighbor_likes)))

        number, profile, likes, opinions, is_usable, codes, neighborhood, plays = own
        name, city, uploaded, described, descriptor = profile
        status: AvatarStatus = "ready" if is_usable else "generic"
        if int(uploaded or 0) > int(described or 0):
            status = "pending"
        elif descriptor != settings.descriptor.encode():
            status = "none"
        played, counts = pairs(plays)
        liked, picked, disliked = unpacked(likes), _NOTHING, _NOTHING
        if opinions:
            judged, verdicts = pairs(opinions)
            picked, disliked = judged[verdicts > 0], judged[verdicts < 0]
        evidence = Evidence(
            played=played,
            plays=counts,
            liked=liked,
            picked=picked,
            disliked=disliked,
            picture=np.frombuffer(codes, np.uint8) if codes else None,
            neighbor_likes=_ragged(neighbor_likes),
        )
        return Listener(
            stamp,
            situation,
            evidence,
            name.decode(),
            int(number),
            city and city.decode(),
            status,
            Neighborhood.from_bytes(neighborhood) if neighborhood else None,
        )

    def _situation(
        self, fans: Numbers, cursor: bytes, whole: int, news: bytes, *meta: Any
    ) -> Situation:
        """`fans` is the copy that the read began with. Reads overlap, so it is never changed."""
        artists, listeners, index_changes, catalog, model = (int(value or 0) for value in meta[:5])
        if whole or news or artists != len(fans):
            known = np.frombuffer(news, ">i4") if whole else fans
            fans = np.zeros(artists, np.int32)
            fans[: len(known)] = known[:artists]
            if not whole:
                changes = unpacked(news)
                fans[changes[::2]] = changes[1::2]
        if whole or catalog != self._catalog_version:
            self.artist_names.forget()
        self._fans, self._cursor, self._catalog_version = fans, cursor, catalog
        mode: Mode = (meta[5] or b"normal").decode()  # type: ignore[assignment]
        return Situation(Community(fans, listeners), index_changes, catalog, model or None, mode)


_NOTHING = numbers()


def pairs(text: bytes) -> tuple[Numbers, Numbers]:
    if not text:
        return _NOTHING, _NOTHING
    values = np.minimum(np.fromstring(text, np.int64, sep=" "), 2**31 - 1)
    return values[::2].astype(np.int32), values[1::2].astype(np.int32)


def _ragged(data: bytes) -> Ragged:
    if not data:
        return NO_ROWS
    values = unpacked(data)
    is_like = values >= 0
    ends = np.flatnonzero(~is_like).astype(np.int32)
    lengths = ends.copy()
    lengths[1:] -= ends[:-1] + 1
    return Ragged(values[is_like], lengths)
