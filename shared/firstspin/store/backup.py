"""All state as a stream of frames, and back.

An export runs beside live traffic. Each user is read at one moment, the artists after them, and
what sums users up is left out and worked out again, so the parts always fit together.
"""

import struct
from collections.abc import AsyncIterable, AsyncIterator
from itertools import chain
from secrets import token_hex
from typing import Literal

import msgspec

from firstspin.errors import InputError
from firstspin.store import FORMAT, PREFIX, Database, key

MAGIC = b"firstspin export\n"
MAX_FRAME_BYTES = 256_000_000
USERS_A_FRAME = 20
ITEMS_A_FRAME = 2_000

_LENGTH = struct.Struct("<I")
# Keys, by their first part after the prefix. Any that is not named here is copied as it is.
_BY_USER = {*"uptmhorxci", "users", "likes", "groups", "pending"}
_DERIVED = {"n", "s", "peers", "fans"}
_OF_THIS_SERVER = {"meta", "topic", "journal", "positions", "lease", "health"}
_LAST = ("artists", "artist-ids", "artist-names")
_COUNTERS = ("users", "artists", "reports", "catalog", "models", "model", "pinned", "mode")

Kind = Literal["hash", "list", "set", "string", "zset"]


class Header(msgspec.Struct, tag=True):
    format: int
    like_after: int


class Keys(msgspec.Struct, tag=True):
    parts: list[tuple[bytes, Kind, list[bytes]]]  # a key, its type and some of its contents


class End(msgspec.Struct, tag=True):
    counters: dict[str, int | str]


Frame = Header | Keys | End


def _family(name: bytes) -> str:
    return name.decode(errors="replace").split(":")[1]


def _framed(frame: Frame) -> bytes:
    body = msgspec.msgpack.encode(frame)
    return _LENGTH.pack(len(body)) + body


class Backup:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._command = database.command

    async def export(self) -> AsyncIterator[bytes]:
        yield MAGIC + _framed(Header(FORMAT, self._database.settings.like_after))
        users = int(await self._command("HGET", key("meta"), "users") or 0)
        for first in range(1, users + 1, USERS_A_FRAME):
            parts = await self._database.call("export_users", first, first + USERS_A_FRAME - 1)
            yield _framed(Keys([(name, kind.decode(), items) for name, kind, items in parts]))

        left_out = {*_BY_USER, *_DERIVED, *_OF_THIS_SERVER, *_LAST}
        others = {name async for name in self._keys() if _family(name) not in left_out}
        for name in [*sorted(others), *(key(family).encode() for family in _LAST)]:
            is_upload = name.startswith(key("model", "upload").encode())
            if not is_upload and await self._command("TTL", name) < 0:  # else it is about to go
                async for kind, items in self._contents(name):
                    yield _framed(Keys([(name, kind, items)]))
        values = await self._command("HMGET", key("meta"), *_COUNTERS)
        counters = zip(_COUNTERS, values, strict=True)
        yield _framed(End({name: value.decode() for name, value in counters if value}))

    async def restore(self, stream: AsyncIterable[bytes]) -> None:
        """Fill an empty database. Other writes wait until it is done; if it fails, run it again."""
        frames, claim = _frames(stream), token_hex(8)
        header = await anext(frames, None)
        if not isinstance(header, Header) or header.format != FORMAT:
            raise InputError(f"The export is not in format {FORMAT}, which this version reads.")
        if header.like_after != self._database.settings.like_after:
            raise InputError(f"The export needs FIRSTSPIN_LIKE_AFTER={header.like_after}.")
        if not await self._database.call("import_begin", claim):
            raise InputError("This system already has data: import into an empty one.")
        async for name in self._keys():
            if _family(name) not in _OF_THIS_SERVER and _family(name) != "erased":
                await self._command("UNLINK", name)

        async for frame in frames:
            if not await self._write(claim, frame):
                raise InputError("Another import has taken over.")
            if isinstance(frame, End):
                return
        raise InputError("The export is cut short. Writes wait until a whole one is imported.")

    async def _write(self, claim: str, frame: Frame) -> bool:
        if isinstance(frame, End) and frame.counters.keys() <= {*_COUNTERS}:
            return bool(
                await self._database.commit("import_end", claim, *chain(*frame.counters.items()))
            )
        if isinstance(frame, Keys) and all(
            name.startswith(PREFIX.encode()) and _family(name) not in _OF_THIS_SERVER
            for name, _, _ in frame.parts
        ):
            words = ((name, kind, len(items), *items) for name, kind, items in frame.parts)
            return bool(await self._database.call("import_keys", claim, *chain(*words)))
        raise InputError("The export holds something that firstspin never writes.")

    def _keys(self) -> AsyncIterator[bytes]:
        return self._database.redis.scan_iter(f"{PREFIX}*", count=ITEMS_A_FRAME)

    async def _contents(self, name: bytes) -> AsyncIterator[tuple[Kind, list[bytes]]]:
        kind = (await self._command("TYPE", name)).decode()
        if kind == "string" and (value := await self._command("GET", name)) is not None:
            yield kind, [value]
        elif kind == "list":
            start, count = 0, 1 if _family(name) == "model" else ITEMS_A_FRAME
            while items := await self._command("LRANGE", name, start, start + count - 1):
                yield kind, items
                start += count
        elif kind in ("hash", "set", "zset"):
            scan, cursor = f"{kind[0]}scan", None
            while cursor != b"0":
                cursor, items = await self._command(scan, name, cursor or 0, "COUNT", ITEMS_A_FRAME)
                if items:
                    yield kind, items


async def _frames(stream: AsyncIterable[bytes]) -> AsyncIterator[Frame]:
    buffer, magic = bytearray(), MAGIC
    async for chunk in stream:
        buffer += chunk
        if buffer[: len(magic)] != magic[: len(buffer)]:
            raise InputError("That is not a firstspin export.")
        while len(buffer) >= (start := len(magic) + _LENGTH.size):
            (length,) = _LENGTH.unpack_from(buffer, len(magic))
            if length > MAX_FRAME_BYTES:
                raise InputError("The export is damaged.")
            if len(buffer) < start + length:
                break
            try:
                yield msgspec.msgpack.decode(buffer[start : start + length], type=Frame)
            except ValueError:
                raise InputError("The export is damaged.") from None
            del buffer[: start + length]
            magic = b""
