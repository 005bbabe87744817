"""Artists and tracks are stored as numbers. A number is never used for another name."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse
from typing import Literal, NamedTuple

from firstspin.arrays import Numbers
from firstspin.store import Database, keys
from firstspin.store.catalog.adding import Adding, Name, both_forms
from firstspin.store.transactions import Command, Transaction, sliced
from firstspin.tracks import FACT

NAMES_A_CALL = 2_000  # Redis serves nobody else meanwhile
MOST_REMEMBERED = 200_000

Kind = Literal["artists", "tracks"]


class Shown(NamedTuple):
    name: str
    operator_id: str | None


class Numbering:
    def __init__(self, database: Database, kind: Kind) -> None:
        self._database = database
        self._kind = kind
        self._numbers, self._state = keys.NUMBERS.key(kind), keys.CATALOG_STATE.key()
        self._spellings, self._ids = keys.SPELLINGS.key(kind), keys.OPERATOR_IDS.key(kind)
        self._shown: dict[int, Shown] = {}

    async def find(self, identities: Sequence[str]) -> list[int | None]:
        if not identities:
            return []
        replies = await self._database.read(*sliced("HMGET", self._numbers, identities))
        return [number and int(number) for number in chain.from_iterable(replies)]

    async def count(self) -> int:
        """How many are in use."""
        return int(await self._database.command("HLEN", self._spellings))

    async def number(self, names: Sequence[Name]) -> list[int]:
        """Each name's number. New ones are numbered in this order.

        A sweep keeps them if they are stored by an edit of a listener that has already begun, or
        under a guard on the catalogue's `edition` as it was before this call.
        """
        if not names:
            return []
        # As a write, so that a number which another process has just made survives a failover.
        lookup = Transaction(("HINCRBY", self._state, "lookups", 1))
        lookup.add("HEXISTS", self._state, "sweeping")
        lookup.add_sliced("HMGET", self._numbers, [name[0] for name in names])
        [replies] = await self._database.write(lookup)
        assert replies
        _, is_sweeping, *slices = replies
        numbers = list(chain.from_iterable(slices))
        # A sweep must hear of every number that is in use.
        unsure = [at for at, number in enumerate(numbers) if is_sweeping or number is None]
        for start in range(0, len(unsure), NAMES_A_CALL):
            places = unsure[start : start + NAMES_A_CALL]
            while (added := await self._add([names[at] for at in places])) is None:
                pass
            for place, number in zip(places, added, strict=True):
                numbers[place] = number
        return list(map(int, numbers))

    async def keep(self, numbers: Numbers) -> None:
        """Tell a sweep that is under way of numbers that move from one listener to another."""
        if len(numbers):
            asking = Transaction(*self._asking_for(numbers.tolist()))
            await self._database.write(asking.only_if(1, "HEXISTS", self._state, "sweeping"))

    async def of(self, numbers: Iterable[int]) -> dict[int, Shown]:
        """A mapping that has at least these. One that has just been swept has an empty name."""
        if len(self._shown) > MOST_REMEMBERED:
            self.forget()
        shown = self._shown
        if missing := list(map(str, set(filterfalse(shown.__contains__, numbers)))):
            replies = await self._database.read(
                *sliced("HMGET", self._spellings, missing), *sliced("HMGET", self._ids, missing)
            )
            found = list(chain.from_iterable(replies))
            names, ids = found[: len(missing)], found[len(missing) :]
            for number, name, own_id in zip(missing, names, ids, strict=True):
                shown[int(number)] = Shown((name or b"").decode(), own_id and own_id.decode())
        return shown

    def forget(self) -> None:
        """Drop the names that this process remembers."""
        self._shown = {}

    async def _add(self, names: Sequence[Name]) -> list[int] | None:
        """Their numbers, or None if the table has changed meanwhile."""
        kind, state = self._kind, self._state
        watched = (kind, f"{kind}_additions", f"{kind}_respelled", "version", "edition", "sweeping")
        sought = list({form for name in names for each in {*name[:2]} for form in both_forms(each)})
        before, *slices = await self._database.read(
            ("HMGET", state, *watched), *sliced("HMGET", self._numbers, sought)
        )
        found = zip(sought, chain.from_iterable(slices), strict=True)
        known, count = {each: int(number) for each, number in found if number}, int(before[0] or 0)
        has_ids = any(name.operator_id for name in names)
        adding = Adding(count, known, await self._with_ids(known.values()) if has_ids else [])
        numbers = list(map(adding.number, names))

        storing = Transaction(("HINCRBY", state, f"{kind}_additions", 1))
        for field, value in zip(watched, before, strict=True):
            storing.only_if(value or "", "HGET", state, field)
        storing.commands += self._storing(adding, count)
        if before[-1]:
            storing.commands += self._asking_for(numbers)
        return None if await self._database.write(storing) == [None] else numbers

    async def _with_ids(self, numbers: Iterable[int]) -> list[int]:
        asked = list(set(numbers))
        ids = chain.from_iterable(await self._database.ask(*sliced("HMGET", self._ids, asked)))
        return [number for number, own_id in zip(asked, ids, strict=True) if own_id is not None]

    def _storing(self, adding: Adding, first: int) -> Iterator[Command]:
        spellings = enumerate((name.spelling for name in adding.added), first)
        tables = {
            self._numbers: adding.numbers.items(),
            self._spellings: spellings,
            self._ids: adding.ids.items(),
        }
        for key, entries in tables.items():
            yield from sliced("HSET", key, list(map(str, chain.from_iterable(entries))))
        if adding.added:
            yield ("HINCRBY", self._state, self._kind, len(adding.added))
        if facts := b"".join(name.fact for name in adding.added):
            yield ("SETRANGE", keys.TRACK_FACTS.key(), first * FACT.itemsize, facts)
        if adding.has_respelled:
            yield ("HINCRBY", self._state, f"{self._kind}_respelled", 1)

    def _asking_for(self, numbers: Sequence[int]) -> Iterator[Command]:
        words = [word for number in numbers for word in ("SET", "u1", number, "1")]
        return sliced("BITFIELD", keys.ASKED_FOR.key(self._kind), words)
