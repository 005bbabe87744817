"""Reads every key that the table calls kept, while traffic goes on.

Each listener is read at one moment. Beyond that, whatever refers to something is read before it:
listeners and models before the artists and tracks, and those before the counters that number them.
"""

from collections.abc import AsyncIterator, Iterable, Sequence
from itertools import chain
from typing import Any, cast

from firstspin.errors import UnavailableError
from firstspin.store import FORMAT, Database, keys
from firstspin.store.backup.frames import (
    MAGIC,
    PART_BYTES,
    Again,
    End,
    Header,
    Kind,
    Part,
    framed,
    frames_of,
)
from firstspin.store.backup.merges import ExportedMerges
from firstspin.store.listeners.records import NOT_EXPORTED

KEYS_A_PAGE = 200
FIELDS_A_READ = 1_000  # of several listeners together; one who has more is read alone

_MODELS = (keys.MODEL, keys.MODEL_INFO, keys.MODEL_STATE)
_CATALOG_LAST = (
    keys.NUMBERS,
    keys.TRACK_FACTS,
    keys.SPELLINGS,
    keys.OPERATOR_IDS,
    keys.CATALOG_STATE,
)
_NOT_EXPORTED = {field.encode() for field in NOT_EXPORTED}


async def export(database: Database) -> AsyncIterator[bytes]:
    """A stream that stops before its last frame is not an export, and `restore` refuses it."""
    return _frames(database, await _layout(database))


async def _frames(database: Database, layout: object) -> AsyncIterator[bytes]:
    reader = _Reader(database)
    kept = [each for each in keys.TABLE if each.role is keys.KEPT]
    plain = [each for each in kept if each not in (keys.USER, *_MODELS, *_CATALOG_LAST)]
    catalog = [each for each in plain if each.place == keys.CATALOG]
    others = [each for each in plain if each.place != keys.CATALOG]

    yield MAGIC + framed(Header(FORMAT, database.settings.like_after))
    async for frame in frames_of(reader.listeners(await keys_of(database, keys.USER))):
        yield frame
    while doubtful := reader.merges.take_doubtful():
        yield b"".join(framed(Again(key)) for key in doubtful)
        async for frame in frames_of(reader.listeners(doubtful)):
            yield frame
    for parts in reader.unfinished_merges(), reader.models(), reader.families(others):
        async for frame in frames_of(parts):
            yield frame
    while True:  # names that a sweep removes meanwhile would be half there
        before = await reader.sweep_progress()
        async for frame in frames_of(reader.families([*catalog, *_CATALOG_LAST])):
            yield frame
        if await reader.sweep_progress() == before:
            break
        yield framed(Again(keys.CATALOG))
    if await _layout(database) != layout:
        raise UnavailableError("Redis failed over or moved slots during the export: run it again.")
    yield framed(End())


async def _layout(database: Database) -> dict[str, object]:
    """Each primary's run and slots. A scan sees every key only if these stay as they are."""
    layout: dict[str, object] = {}
    for primary in database.servers.primaries():
        server, slots = await database.info(primary), None
        if server.get("cluster_enabled"):
            nodes = await database.command("CLUSTER NODES", on=primary)
            [own] = [node for node in nodes.values() if "myself" in node["flags"]]
            if own["migrations"]:
                raise UnavailableError("The Redis Cluster is moving slots: export afterwards.")
            slots = own["epoch"], own["slots"]
        layout[primary] = server.get("run_id"), slots
    return layout


class _Reader:
    def __init__(self, database: Database) -> None:
        self.merges = ExportedMerges()
        self._database = database

    async def listeners(self, found: Sequence[str]) -> AsyncIterator[Part]:
        for start in range(0, len(found), KEYS_A_PAGE):
            page = found[start : start + KEYS_A_PAGE]
            lengths = await self._database.ask(*(("HLEN", key) for key in page))
            for group in _grouped(page, lengths):
                records = await self._database.ask(*(("HGETALL", key) for key in group))
                for key, fields in zip(group, records, strict=True):
                    self.merges.note(key, fields)
                    own = (item for item in fields.items() if item[0] not in _NOT_EXPORTED)
                    yield Part(key.encode(), "hash", list(chain.from_iterable(own)))

    async def unfinished_merges(self) -> AsyncIterator[Part]:
        """They may have ended by the time that the buckets' own lists are read."""
        for visitor in sorted(self.merges.unfinished):
            under_way = keys.MERGES.key_in(keys.place_of(keys.user_key(visitor)))
            yield Part(under_way.encode(), "set", [visitor.encode()])

    async def models(self) -> AsyncIterator[Part]:
        """Those that were there at one moment. The state that names them comes last."""
        state_key, info_key = keys.MODEL_STATE.key(), keys.MODEL_INFO.key()
        state, info = await self._database.read(("HGETALL", state_key), ("HGETALL", info_key))
        for version, fitted_on in zip(info[::2], info[1::2], strict=True):
            key = keys.MODEL.key(int(version))
            length = await self._database.command("LLEN", key)
            chunks = [await self._database.command("LINDEX", key, at) for at in range(length)]
            if chunks and all(chunks):  # or else a fit has just dropped it, as the oldest
                yield Part(key.encode(), "list", chunks)
                yield Part(info_key.encode(), "hash", [version, fitted_on])
            elif version in state[1::2]:
                raise UnavailableError("The model was dropped during the export: run it again.")
        yield Part(state_key.encode(), "hash", state)

    async def families(self, families: Iterable[keys.Family]) -> AsyncIterator[Part]:
        for family in families:
            for key in await keys_of(self._database, family):
                async for part in parts_of(self._database, key, cast(Kind, family.kind)):
                    yield part

    async def sweep_progress(self) -> object:
        """Differs once a sweep has removed anything."""
        fields = ("edition", "sweeping", "artists_respelled", "tracks_respelled")
        state = await self._database.command("HMGET", keys.CATALOG_STATE.key(), *fields)
        return state if state[1] else state[0]


async def keys_of(database: Database, family: keys.Family) -> list[str]:
    """Sorted, and each once."""
    places = [family.place] if family.place else keys.BUCKETS
    # A pattern's * would match the rest of a name as well, so the beginnings are checked too.
    beginnings = tuple(map(family.key_in, places))
    pattern = family.key_in(family.place or f"{keys.PREFIX}{{*}}:", "*")
    return sorted({key async for key in database.scan(pattern) if key.startswith(beginnings)})


async def parts_of(database: Database, key: str, kind: Kind) -> AsyncIterator[Part]:
    """A key of any size, a little at a time. One that is about to expire is left out."""
    if await database.command("TTL", key) >= 0:
        return
    cursor = 0
    while True:
        if kind == "string":
            piece = await database.command("GETRANGE", key, cursor, cursor + PART_BYTES - 1)
            items, cursor = [piece], cursor + PART_BYTES if len(piece) == PART_BYTES else 0
        elif kind == "list":
            items = await database.command("LRANGE", key, cursor, cursor + FIELDS_A_READ - 1)
            cursor = cursor + FIELDS_A_READ if items else 0
        else:
            cursor, found = await database.command(
                f"{kind[0].upper()}SCAN", key, cursor, "COUNT", FIELDS_A_READ
            )
            items = _flat(kind, found)
        yield Part(key.encode(), kind, items)
        if not cursor:
            return


def _flat(kind: Kind, found: Any) -> list[bytes]:
    """What redis-py made of a scan's reply, as it was."""
    if kind == "zset":
        return [word for member, score in found for word in (member, repr(score).encode())]
    return list(chain.from_iterable(found.items()) if kind == "hash" else found)


def _grouped(page: Sequence[str], lengths: Sequence[int]) -> list[list[str]]:
    groups: list[list[str]] = []
    room = 0
    for key, length in zip(page, lengths, strict=True):
        if length > room or not groups:
            groups.append([])
            room = FIELDS_A_READ
        groups[-1].append(key)
        room -= length
    return groups
