"""An export is a line of text, and then frames: each its length, and that much MessagePack."""

import struct
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from itertools import chain
from typing import Literal, NamedTuple

import msgspec

from firstspin.errors import InputError
from firstspin.store.transactions import Command, sliced

MAGIC = b"firstspin export\n"
MOST_HEADER_BYTES = 1_000
MOST_FRAME_BYTES = 600 << 20  # a frame is about a megabyte, but one value may have Redis's 512
PART_BYTES = 1 << 20

_LENGTH = struct.Struct("<I")

Kind = Literal["hash", "list", "set", "string", "zset"]


class Part(NamedTuple):
    """Some of a key's contents. A hash's fields and a sorted set's members precede their values."""

    key: bytes
    kind: Kind
    items: list[bytes]

    def split(self) -> Iterator["Part"]:
        """Into parts of about PART_BYTES. The pieces of a string stay in order."""
        items, step = self.items, 2 if self.kind in ("hash", "zset") else 1
        if len(items) % step:
            raise ValueError("A field has no value.")
        if self.kind == "string":
            whole = b"".join(items)
            items = [whole[at : at + PART_BYTES] for at in range(0, len(whole), PART_BYTES)]
        start = size = 0
        for end in range(step, len(items) + 1, step):
            size += sum(map(len, items[end - step : end]))
            if size >= PART_BYTES or end == len(items):
                yield self._replace(items=items[start:end])
                start, size = end, 0

    def writing(self, key: str) -> Iterator[Command]:
        """The commands that add the contents to this key."""
        items = self.items
        if self.kind == "string":
            return iter([("APPEND", key, item) for item in items])
        if self.kind == "zset":
            scores = (repr(float(score)).encode() for score in items[1::2])
            items = list(chain.from_iterable(zip(scores, items[::2], strict=True)))
        verbs = {"hash": "HSET", "list": "RPUSH", "set": "SADD", "zset": "ZADD"}
        return sliced(verbs[self.kind], key, items)


class Header(msgspec.Struct, tag=True):
    format: int
    like_after: int


class Keys(msgspec.Struct, tag=True):
    encoded: list[msgspec.Raw] = msgspec.field(name="parts")

    def parts(self) -> Iterator[Part]:
        """Decoded one by one, since format 1 put all of twenty users in a frame."""
        return map(_decode_part, self.encoded)


class Again(msgspec.Struct, tag=True):
    """What has come of this key, or of this place's keys, is out of date and follows anew."""

    what: str


class End(msgspec.Struct, tag=True):
    counters: dict[str, int | str] = {}  # only in format 1


Frame = Header | Keys | Again | End

_decode_part = msgspec.msgpack.Decoder(Part).decode
_decode_frame = msgspec.msgpack.Decoder(Frame).decode


def framed(frame: Frame) -> bytes:
    body = msgspec.msgpack.encode(frame)
    return _LENGTH.pack(len(body)) + body


async def frames_of(parts: AsyncIterable[Part]) -> AsyncIterator[bytes]:
    gathered: list[msgspec.Raw] = []
    size = 0
    async for whole in parts:
        for part in whole.split():
            gathered.append(msgspec.Raw(msgspec.msgpack.encode(part)))
            size += len(gathered[-1])
            if size >= PART_BYTES:
                yield framed(Keys(gathered))
                gathered, size = [], 0
    if gathered:
        yield framed(Keys(gathered))


class FrameReader:
    """Raises ValueError for what is damaged, and EOFError where the stream ends."""

    def __init__(self, stream: AsyncIterable[bytes]) -> None:
        self._chunks = aiter(stream)
        self._rest = b""
        self._most_bytes = MOST_HEADER_BYTES

    async def header(self) -> Header:
        try:
            if await self._take(len(MAGIC)) == MAGIC and isinstance(
                header := await self.frame(), Header
            ):
                # Format 1 kept its frames to no size.
                self._most_bytes = 1 << 32 if header.format == 1 else MOST_FRAME_BYTES
                return header
        except (EOFError, ValueError):
            pass
        raise InputError("That is not a firstspin export.")

    async def frame(self) -> Frame:
        (length,) = _LENGTH.unpack(await self._take(_LENGTH.size))
        if length > self._most_bytes:
            raise ValueError("A frame is too long.")
        frame: Frame = _decode_frame(await self._take(length))
        return frame

    async def _take(self, count: int) -> bytearray:
        taken = bytearray(self._rest)
        while len(taken) < count:
            if (chunk := await anext(self._chunks, None)) is None:
                raise EOFError
            taken += chunk
        self._rest = bytes(taken[count:])
        del taken[count:]
        return taken
