"""Trained models, as arrays without pickle, and which of them is served."""

import asyncio
import io
from collections.abc import Mapping
from secrets import token_hex
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from firstspin.errors import InputError, UnavailableError
from firstspin.store import Database, keys
from firstspin.store.transactions import Transaction

MOST_KEPT = 5
CHUNK_BYTES = 1 << 20  # small enough not to hold up Redis's other clients
UPLOAD_SECONDS = 3600  # after which a crashed trainer's chunks go

Arrays = Mapping[str, NDArray[Any]]


class Snapshot(msgspec.Struct):
    """What a model was fitted on."""

    trained_at: float
    seconds: float
    listeners: int
    artists: int
    descriptor: str
    reports: int  # listens, totals and erasures applied until then
    catalog_version: int
    pictured: int = 0  # listeners who had both a like and a picture
    version: int = 0


class ModelList(msgspec.Struct):
    serving: int | None
    pinned: bool
    snapshots: list[Snapshot]  # newest first
    requested: int  # how many fits have been asked for
    answered: int  # and how many of those requests have been answered
    failure: str | None  # why the latest fit failed, if it did


class Snapshots:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._command = database.command
        self._state, self._info = keys.MODEL_STATE.key(), keys.MODEL_INFO.key()
        self._fits = keys.FITS.key()

    async def publish(self, arrays: Arrays, snapshot: Snapshot) -> int:
        """Store a model whole or not at all, serve it unless one is pinned, and drop the oldest."""
        upload, chunks = await self._upload(arrays)
        state = self._state
        while await self._command("LLEN", upload) == chunks:
            latest, pinned = await self._command("HMGET", state, "latest", "pinned")
            version = int(latest or 0) + 1
            publishing = Transaction(
                ("RENAME", upload, keys.MODEL.key(version)),
                ("PERSIST", keys.MODEL.key(version)),
                ("HSET", self._info, version, msgspec.json.encode(snapshot)),
                ("HSET", state, "latest", version),
            )
            for old in set(map(int, await self._command("HKEYS", self._info))):
                if old <= version - MOST_KEPT and old != int(pinned or 0):
                    publishing.add("HDEL", self._info, old).add("UNLINK", keys.MODEL.key(old))
            publishing.only_if(chunks, "LLEN", upload).only_if(
                latest or "", "HGET", state, "latest"
            )
            publishing.only_if(pinned or "", "HGET", state, "pinned")
            if await self._database.write(publishing) != [None]:
                return version
        raise UnavailableError("Redis lost a part of the model while it was being stored.")

    async def load(self, version: int) -> Arrays:
        file, index = io.BytesIO(), 0
        while chunk := await self._command("LINDEX", keys.MODEL.key(version), index):
            file.write(chunk)
            index += 1
        file.seek(0)
        return await asyncio.to_thread(lambda: dict(np.load(file, allow_pickle=False)))

    async def serving(self) -> Snapshot | None:
        overview = await self.overview()
        return next((s for s in overview.snapshots if s.version == overview.serving), None)

    async def overview(self) -> ModelList:
        (latest, pinned), (requested, answered, failure), info = await self._database.read(
            ("HMGET", self._state, "latest", "pinned"),
            ("HMGET", self._fits, "requested", "answered", "failure"),
            ("HGETALL", self._info),
        )
        snapshots = map(_snapshot, info[::2], info[1::2])
        return ModelList(
            int(pinned or latest or 0) or None,
            bool(pinned),
            sorted(snapshots, key=lambda snapshot: -snapshot.version),
            int(requested or 0),
            int(answered or 0),
            failure.decode() if failure else None,
        )

    async def pin(self, version: int) -> None:
        pinning = Transaction(("HSET", self._state, "pinned", str(version)))
        pinning.only_if(1, "HEXISTS", self._info, str(version))
        if await self._database.commit(pinning) == [None]:
            raise InputError(f"There is no model {version}.")

    async def unpin(self) -> None:
        await self._database.commit(Transaction(("HDEL", self._state, "pinned")))

    async def request_fit(self) -> int:
        request: int = await self._command("HINCRBY", self._fits, "requested", 1)
        return request

    async def answer(self, request: int, failure: str = "") -> None:
        await self._command("HSET", self._fits, "answered", request, "failure", failure)

    async def _upload(self, arrays: Arrays) -> tuple[str, int]:
        """The key that now holds the arrays, and in how many chunks."""
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **arrays)
        data, upload = file.getbuffer(), keys.MODEL_UPLOAD.key(token_hex(8))
        starts = range(0, len(data), CHUNK_BYTES)
        for start in starts:
            await self._command("RPUSH", upload, bytes(data[start : start + CHUNK_BYTES]))
            await self._command("EXPIRE", upload, UPLOAD_SECONDS)
        return upload, len(starts)


def _snapshot(version: bytes, info: bytes) -> Snapshot:
    return msgspec.structs.replace(msgspec.json.decode(info, type=Snapshot), version=int(version))
