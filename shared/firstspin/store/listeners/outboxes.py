"""Runs the commands that wait in the buckets' outboxes, once each and in order."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from firstspin.store import Database, keys
from firstspin.store.transactions import Command, Transaction, sliced

Entries = Sequence[Any]  # of a stream, as Redis gives them

_decode = msgspec.msgpack.Decoder(list[tuple[Any, ...]]).decode


class Outboxes:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._folded: dict[str, list[bytes]] = {}  # by bucket, the entries that are done with

    def posting(self, bucket: str, commands: Sequence[Command]) -> list[Command]:
        """The commands that add an entry. The last one's reply is all that waits, for `fold`."""
        outbox = keys.OUTBOX.key_in(bucket)
        posting: list[Command] = []
        if commands:
            posting.append(("XADD", outbox, "*", "commands", msgspec.msgpack.encode(commands)))
        posting += sliced("XDEL", outbox, self._folded.pop(bucket, ()))
        return [*posting, ("XRANGE", outbox, "-", "+")]

    async def fold(self, waiting: Mapping[str, Entries]) -> None:
        """The entries must have been read by a write, so that no failover can take them back."""
        waiting = {bucket: entries for bucket, entries in waiting.items() if entries}
        # A call for each bucket, so that reads get their turn in between.
        if calls := [_folding(*each) for each in waiting.items()]:
            await self._database.call(calls)
        for bucket, entries in waiting.items():
            self._folded[bucket] = [entry_id for entry_id, _ in entries]

    async def drain(self) -> None:
        """Run what a crashed writer has left, and drop what has been run."""
        lengths = await self._database.ask(*(("XLEN", key) for key in keys.OUTBOX.each()))
        buckets = [bucket for bucket, length in zip(keys.BUCKETS, lengths, strict=True) if length]
        for _ in ("run", "drop"):
            reads = [
                Transaction(any_write(keys.BUCKET.key_in(bucket)), *self.posting(bucket, ()))
                for bucket in buckets
            ]
            outcomes = await self._database.write(*reads) if reads else []
            await self.fold(
                {b: each[-1] for b, each in zip(buckets, outcomes, strict=True) if each}
            )


def any_write(hash_key: str) -> Command:
    """WAIT vouches for all that came before a connection's last write, so there must be one."""
    return ("HINCRBY", hash_key, "writes", 1)


def _folding(bucket: str, entries: Entries) -> list[Transaction]:
    folded = keys.FOLDED.key()
    # A full Redis lets a script go on if it deletes first, and this work has been accepted.
    steps = [Transaction(("HDEL", folded, ""), any_write(folded))]
    for entry_id, (_, commands) in entries:
        place = "-".join(part.zfill(20) for part in entry_id.decode().split("-"))
        step = Transaction(("HSET", folded, bucket, place), *_decode(commands))
        steps.append(step.only_if_below(place, "HGET", folded, bucket))
    return steps
