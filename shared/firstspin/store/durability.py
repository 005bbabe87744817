"""What makes an answered write safe: a replica that has it, or a disk."""

import asyncio
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from firstspin.errors import UnavailableError

FRESH_SECONDS = 1.0


@dataclass(frozen=True)
class Safeguards:
    """What one primary had when it was last asked."""

    replicas: list[tuple[str, int]]  # the addresses of those that are in step
    has_aof: bool
    asked_at: float

    @classmethod
    def of(cls, info: dict[str, Any]) -> Self:
        listed = [info[f"slave{n}"] for n in range(info["connected_slaves"]) if f"slave{n}" in info]
        online = [(each["ip"], each["port"]) for each in listed if each["state"] == "online"]
        return cls(online, bool(info.get("aof_enabled")), time.monotonic())

    @property
    def is_fresh(self) -> bool:
        return time.monotonic() - self.asked_at < FRESH_SECONDS


async def sync_aof(folder: Path) -> None:
    """Put on disk what Redis has written. If Redis did that itself, every read would wait too."""
    try:
        await asyncio.to_thread(_sync_open_files, folder)
    except OSError as error:
        raise UnavailableError(f"Redis's data cannot be put on disk: {error.strerror}.") from None


def _sync_open_files(folder: Path) -> None:
    for name in os.listdir(folder):  # noqa: PTH208 (several times as fast as a glob)
        if ".incr.aof" in name:
            # A file that has gone was replaced by a rewrite, which Redis has synced.
            with suppress(FileNotFoundError), (folder / name).open("rb", buffering=0) as file:
                os.fsync(file.fileno())
