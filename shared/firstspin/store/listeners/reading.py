"""Reads all that a list is made from."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from firstspin.arrays import NO_ROWS, Numbers, Ragged, numbers
from firstspin.models.evidence import PICTURE_UNTIL_LIKES, Evidence
from firstspin.store import Database
from firstspin.store.avatars.neighborhoods import Neighborhood
from firstspin.store.avatars.pictures import is_generic
from firstspin.store.listeners import counts, logs, records
from firstspin.store.listeners.community import CommunityStore, Situation
from firstspin.store.listeners.editing import ChangedError, Records
from firstspin.store.listeners.records import OPINION, THUMB, Record
from firstspin.store.sharing import SharedStep
from firstspin.store.transactions import Command

# An outdated picture was described by another descriptor, and cannot be described again.
AvatarStatus = Literal["none", "pending", "ready", "generic", "outdated"]

PEERS = 250
MOST_ARTISTS_FOR_PEERS = 25

_FOR_ARTISTS = (
    *(records.ACCOUNT, records.COUNTS, records.RECOUNTS, records.TAIL, records.OPINIONS),
    *(records.DETAILS, records.PICTURE, records.NEIGHBORHOOD),
)
_COUNTED = ("played", "plays", "liked", "radio_plays")  # the evidence that counts give
_FOR_TRACKS = (*_FOR_ARTISTS, records.CHUNKS, records.THUMBS, records.TICKETS)


@dataclass(frozen=True, slots=True)
class Listener:
    stamp: object  # differs once anything that a list is made from has changed
    situation: Situation
    evidence: Evidence = field(default_factory=Evidence)
    name: str | None = None  # None for a user who is not known
    number: int | None = None
    city: str | None = None
    avatar_status: AvatarStatus = "none"
    neighborhood: Neighborhood | None = None
    tickets: bytes = b""  # read only for tracks

    @property
    def good_until(self) -> float:
        return self.neighborhood.expires_at if self.neighborhood else math.inf


class UnchangedError(Exception):
    """All is as it was at the read that gave the stamp."""


class Listeners:
    def __init__(self, database: Database) -> None:
        self.records = Records(database)
        self.community = CommunityStore(database)
        self.artist_names = self.community.artists
        self.logs = logs.Logs(self.records)
        self._database = database
        self._settings = database.settings
        self._readings = defaultdict[str, SharedStep](lambda: SharedStep(self._with_situation))

    async def read(
        self,
        user: str | int,
        with_picture: bool = False,
        known_stamp: object = None,
        for_tracks: bool = False,
    ) -> Listener:
        """Picture and neighbors are left out once the hybrid has no use for them, unless asked.

        `for_tracks` adds thumbs and tickets, and gives the whole log in place of its latest rows.
        """
        if not isinstance(user, str):
            [name] = await self.records.names_of(numbers([user]))
            return await (self.stranger() if name is None else self.read(name, with_picture))
        while True:
            record, fields = Record(user), _FOR_TRACKS if for_tracks else _FOR_ARTISTS
            reading = self._readings[self._database.servers.primary_of(record.key)]
            [(values, situation)] = await reading(("HMGET", record.key, *fields))
            if heir := record.load(fields, values).heir:
                user = heir
                continue
            stamp = (situation, record[records.ACCOUNT], record[records.NEIGHBORHOOD])
            if stamp == known_stamp:
                raise UnchangedError
            if record.account is None:
                return Listener(stamp, situation)
            with suppress(ChangedError):
                return await self._listener(record, stamp, situation, with_picture, for_tracks)

    async def stranger(self, neighbors: Numbers | None = None) -> Listener:
        """Someone of whom at most their picture-neighbors are known."""
        situation, likes = await self.community.situation(), NO_ROWS
        if neighbors is not None:
            likes = await self.community.likes_of(neighbors, len(situation.community.fans))
        return Listener(None, situation, Evidence(neighbor_likes=likes))

    async def peers(self, listener: Listener) -> Ragged:
        """The likes of recent fans of the listener's strongest artists."""
        fans, own = listener.situation.community.fans, listener.evidence
        strongest = np.concatenate([own.picked, own.played[np.argsort(-own.plays, kind="stable")]])
        strongest = strongest[fans[strongest] > 0][:MOST_ARTISTS_FOR_PEERS]
        rarest_first = strongest[np.argsort(fans[strongest], kind="stable")].tolist()
        peers = await self.community.fans_of(rarest_first, PEERS, without=listener.number)
        return await self.community.likes_of(peers, len(fans))

    async def _with_situation(self, *reads: Command) -> list[tuple[Any, Situation]]:
        replies = await self._database.ask(*reads)
        situation = await self.community.situation()  # afterwards, so it covers all their artists
        return [(reply, situation) for reply in replies]

    async def _listener(
        self,
        record: Record,
        stamp: object,
        situation: Situation,
        with_picture: bool,
        for_tracks: bool,
    ) -> Listener:
        columns = counts.columns_of(record, self._settings.like_after)
        found: dict[str, Any] = dict(zip(_COUNTED, columns, strict=True))
        if record[records.OPINIONS]:
            opinions = np.frombuffer(record[records.OPINIONS], OPINION)
            judged, verdicts = opinions["artist"], opinions["verdict"]
            found |= {"picked": judged[verdicts > 0], "disliked": judged[verdicts < 0]}
        if for_tracks:
            thumbs = np.frombuffer(record[records.THUMBS], THUMB)
            tracks, verdicts = thumbs["track"], thumbs["verdict"]
            found |= {"thumbs_up": tracks[verdicts > 0], "thumbs_down": tracks[verdicts < 0]}
        found["log"] = await self.logs.whole(record) if for_tracks else logs.latest(record)

        picture, neighborhood = record.picture, None
        status: AvatarStatus = "ready" if picture.codes else "generic"
        if picture.descriptor != self._settings.descriptor:
            status = "outdated" if picture.descriptor else "none"
        elif picture.codes and (with_picture or len(found["liked"]) < PICTURE_UNTIL_LIKES):
            if await is_generic(self._database, picture.codes):
                status = "generic"
            else:
                found["picture"] = np.frombuffer(picture.codes, np.uint8)
                if stored := record[records.NEIGHBORHOOD]:
                    neighborhood, fans = Neighborhood.from_bytes(stored), situation.community.fans
                    likes = await self.community.likes_of(neighborhood.users, len(fans))
                    found["neighbor_likes"] = likes
        return Listener(
            stamp,
            situation,
            Evidence(**found),
            record.name,
            record.own.number,
            record.details.city,
            "pending" if picture.is_pending else status,
            neighborhood,
            record[records.TICKETS] if for_tracks else b"",
        )
