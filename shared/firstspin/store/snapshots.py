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
from firstspin.store import Database, key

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
        self._meta = key("meta")

    async def publish(self, arrays: Arrays, snapshot: Snapshot) -> int:
        """Store a model whole or not at all, and return its version."""
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **arrays)
        data, upload = file.getbuffer(), f"upload-{token_hex(8)}"
        starts = range(0, len(data), CHUNK_BYTES)
        for start in starts:
            await self._command(
                "RPUSH", key("model", upload), bytes(data[start : start + CHUNK_BYTES])
            )
            await self._command("EXPIRE", key("model", upload), UPLOAD_SECONDS)
        version: int | None = await self._database.call(
            "publish_model", upload, len(starts), msgspec.json.encode(snapshot), MOST_KEPT
        )
        if version is None:
            raise UnavailableError("Redis lost a part of the model while it was being stored.")
        return version

    async def load(self, version: int) -> Arrays:
        file, index = io.BytesIO(), 0
        while chunk := await self._command("LINDEX", key("model", version), index):
            file.write(chunk)
            index += 1
        file.seek(0)
        return await asyncio.to_thread(lambda: dict(np.load(file, allow_pickle=False)))

    async def serving(self) -> Snapshot | None:
        version = await self._command("HGET", self._meta, "model")
        info = version and await self._command("HGET", key("models"), version)
        return _snapshot(version, info) if info else None

    async def overview(self) -> ModelList:
        serving, pinned, requested, answered, failure = await self._command(
            "HMGET", self._meta, "model", "pinned", "fits_requested", "fits_answered", "fit_failure"
        )
        fields = await self._command("HGETALL", key("models"))
        snapshots = map(_snapshot, fields[::2], fields[1::2])
        return ModelList(
            serving and int(serving),
            bool(pinned),
            sorted(snapshots, key=lambda snapshot: -snapshot.version),
            int(requested or 0),
            int(answered or 0),
            failure.decode() if failure else None,
        )

    async def pin(self, version: int) -> None:
        if not await self._database.call("pin_model", version):
            raise InputError(f"There is no model {version}.")

    async def unpin(self) -> None:
        await self._database.call("pin_model")

    async def request_fit(self) -> int:
        request: int = await self._command("HINCRBY", self._meta, "fits_requested", 1)
        return request

    async def answer(self, request: int, failure: str = "") -> None:
        await self._command("HSET", self._meta, "fits_answered", request, "fit_failure", failure)


def _snapshot(version: bytes, info: bytes) -> Snapshot:
    return msgspec.structs.replace(msgspec.json.decode(info, type=Snapshot), version=int(version))
