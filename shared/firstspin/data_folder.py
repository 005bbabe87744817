"""The folder that `up` keeps its state in."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from secrets import token_urlsafe

from firstspin.errors import InputError

LOCK_PATIENCE_SECONDS = 3  # the Redis of a killed `up` needs a moment to stop


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @property
    def key_file(self) -> Path:
        return self.path / "api-key"

    @property
    def _lock_file(self) -> Path:
        return self.path / "lock"

    @property
    def was_used(self) -> bool:
        """Whether `up` has ever run in this folder, or in the one that it is a copy of."""
        return self._lock_file.exists() or self.key_file.exists()

    @contextmanager
    def locked(self) -> Iterator[int]:
        """Yields the lock's descriptor. The lock lasts while any process has that open."""
        self.path.mkdir(parents=True, exist_ok=True, mode=0o700)
        deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
        with self._lock_file.open("a") as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise InputError(
                            f"Another firstspin is already using {self.path}."
                        ) from None
                    time.sleep(0.05)
            # In a copy, this is the original's address.
            (self.path / "url").unlink(missing_ok=True)
            yield file.fileno()

    def stored_key(self) -> str | None:
        return _read(self.key_file)

    def key(self) -> str:
        """The stored key, which is made on first use."""
        if not (key := self.stored_key()):
            key = token_urlsafe(32)
            with open(
                self.key_file, "w", opener=lambda path, flags: os.open(path, flags, 0o600)
            ) as file:
                print(key, file=file)
        return key

    def url(self) -> str | None:
        """Of the gateway that serves this very folder. A copy has its files, but not its lock."""
        with suppress(FileNotFoundError), self._lock_file.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return _read(self.path / "url")
        return None

    def record_addresses(self, url: str, embedded_redis_url: str) -> None:
        (self.path / "url").write_text(f"{url}\n")
        (self.path / "redis-url").write_text(f"{embedded_redis_url}\n")


def _read(file: Path) -> str | None:
    return file.read_text().strip() if file.is_file() else None
