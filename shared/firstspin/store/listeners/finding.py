"""Finds users by a part of their name. There is no index, so it reads a bounded number of names."""

import heapq

import msgspec

from firstspin.store import Database, keys
from firstspin.store.listeners.editing import Records

MOST_NAMES_READ = 100_000


class FoundUsers(msgspec.Struct):
    users: list[str]
    is_complete: bool  # whether every user's name was looked at


async def find_users(
    database: Database, part: str, n: int, most_names: int = MOST_NAMES_READ
) -> FoundUsers:
    """Capitals do not matter. An exact name is first, and then come names that begin so."""
    wanted = part.strip().casefold()

    def rank(name: str) -> tuple[bool, bool, int, str]:
        return name != part, not name.casefold().startswith(wanted), len(name), name

    record = await Records(database).read_one(part, [])
    is_known = record.account is not None and record.name == part
    best, names_read = [part] if is_known else [], 0
    async for page in database.scan_hash(keys.NAMES.key()):
        if names_read >= most_names:
            return FoundUsers(best, is_complete=False)
        names_read += len(page)
        found = {name for name in map(bytes.decode, page.values()) if wanted in name.casefold()}
        best = heapq.nsmallest(n, found.union(best), key=rank)
    return FoundUsers(best, is_complete=True)
