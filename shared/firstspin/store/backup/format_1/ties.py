"""The order in which a profile showed artists with equal playcounts, which an upgrade keeps."""

from collections import Counter
from collections.abc import Mapping

from firstspin.store import Database, keys
from firstspin.store.listeners.records import TIES
from firstspin.store.packing import packed, unpacked


def packed_ties(plays: Mapping[int, int]) -> bytes:
    """For playcounts in format 1's order. Empty if today's order, by number, is the same.

    >>> unpacked(packed_ties({7: 1, 5: 2, 3: 1})).tolist(), packed_ties({3: 1, 9: 2, 7: 1})
    ([7, 3], b'')
    """
    sharers = Counter(plays.values())
    tied = [artist for artist, count in plays.items() if sharers[count] > 1]
    by_count = sorted(tied, key=plays.__getitem__)
    return b"" if by_count == sorted(sorted(tied), key=plays.__getitem__) else packed(tied)


async def in_earlier_order(database: Database, user: str, plays: dict[int, int]) -> dict[int, int]:
    tied = unpacked(await database.command("HGET", keys.user_key(user), TIES) or b"").tolist()
    return {artist: plays[artist] for artist in tied if artist in plays} | plays
