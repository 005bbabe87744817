"""This replica's picture index, kept equal to what Redis holds."""

import asyncio
import logging
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from firstspin import pictures
from firstspin.arrays import Codes, Numbers, numbers
from firstspin.errors import InputError
from firstspin.neighbors import PictureIndex
from firstspin.settings import Settings
from firstspin.store.avatars.neighborhoods import IndexChanges, Neighborhoods
from firstspin.store.journals import Bookmark

USERS_A_PAGE = 500

log = logging.getLogger(__name__)


class Replica:
    """Hold `lock` around every use: the index is for one thread at a time."""

    def __init__(self, store: Neighborhoods, settings: Settings) -> None:
        self.lock = asyncio.Lock()
        self.changes = 0
        self._store = store
        self._settings = settings
        self._file = settings.data / f"index-{settings.descriptor}.bin"
        self.index = _open_index(self._file, settings)
        self._number_of: dict[str, int] = {}
        self._name_of: dict[int, str] = {}
        self._bookmark: Bookmark | None = None
        self._saved_at = time.monotonic()
        self._saved_changes: int | None = None

    async def catch_up(self) -> None:
        while True:
            changes = await self._store.changes(self._bookmark)
            if changes.users is None:
                await self._look_at_everyone(changes)
            else:
                await self._look_at(np.unique(changes.users))
            self._bookmark, self.changes = changes.bookmark, changes.count
            if not changes.more:
                return

    def nearest(self, codes: Codes, exclude: str | None) -> Numbers:
        found = self.index.nearest(codes, self._settings.neighbors, exclude=exclude)
        return numbers([self._number_of[user] for user in found])

    @property
    def save_is_due(self) -> bool:
        """Saving also takes erased pictures out of the file."""
        waited = time.monotonic() - self._saved_at >= self._settings.erase_within / 2
        return self._saved_changes is None or (waited and self.changes != self._saved_changes)

    def save(self) -> None:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self.index.save(self._file)
        except OSError as error:
            log.warning("the index cannot be saved", extra={"fault": str(error)})
            with suppress(OSError):
                self._file.unlink()  # it may hold erased pictures, and only speeds up a restart
        self._saved_at, self._saved_changes = time.monotonic(), self.changes

    async def _look_at_everyone(self, changes: IndexChanges) -> None:
        last = max(changes.last_user, max(self._name_of, default=0))
        await self._look_at(np.arange(1, last + 1, dtype=np.int32))
        self.index.drop_unused()

    async def _look_at(self, users: Numbers) -> None:
        for start in range(0, len(users), USERS_A_PAGE):
            page = users[start : start + USERS_A_PAGE]
            found = await self._store.candidates(page)
            present = dict(zip(found.numbers, found.names, strict=True))
            for number in page.tolist():
                name = self._name_of.get(number)
                if name is not None and present.get(number) != name:
                    del self._name_of[number]
                    if self._number_of.get(name) == number:  # else a new user has the name
                        del self._number_of[name]
                        self.index.remove([name])
            self.index.put(found.names, found.codes)
            self._name_of |= present
            self._number_of |= zip(found.names, found.numbers, strict=True)


def _open_index(file: Path, settings: Settings) -> PictureIndex:
    length = pictures.descriptor(settings.descriptor).length
    exact, graph_from = settings.exact_neighbors, settings.graph_from
    if file.exists():
        try:
            return PictureIndex.load(file, length, exact=exact, graph_from=graph_from)
        except InputError as error:
            log.warning("rebuilding the index", extra={"fault": str(error)})
    return PictureIndex(length, exact=exact, graph_from=graph_from)
