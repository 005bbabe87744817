"""Artists and tracks are stored as numbers. A number is never used for another name."""

from collections.abc import Iterable, Sequence
from itertools import chain, filterfalse
from typing import Literal, NamedTuple

from firstspin.arrays import Numbers
from firstspin.store import Database, keys
from firstspin.store.transactions import Call, Script, Transaction, as_call, for_lua, sliced

NAMES_A_CALL = 500  # Redis serves nobody else meanwhile
MOST_REMEMBERED = 200_000

Kind = Literal["artists", "tracks"]


class Name(NamedTuple):
    identity: str  # what it is looked up by: its id if it has one, or else `by_name`
    by_name: str
    spelling: str
    operator_id: str  # or ''
    fact: bytes = b""  # a new track's first tracks.FACT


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
        [[(_, is_sweeping, *slices)]] = await self._database.call([as_call([lookup])])
        numbers = list(chain.from_iterable(slices))
        # A sweep must hear of every number that is in use, and only the script tells it.
        unsure = [at for at, number in enumerate(numbers) if is_sweeping or number is None]
        for start in range(0, len(unsure), NAMES_A_CALL):
            places = unsure[start : start + NAMES_A_CALL]
            [added] = await self._database.call([self._adding([names[at] for at in places])])
            for place, number in zip(places, added, strict=True):
                numbers[place] = number
        return list(map(int, numbers))

    async def keep(self, numbers: Numbers) -> None:
        """Tell a sweep that is under way of numbers that move from one listener to another."""
        words = [word for number in numbers.tolist() for word in ("SET", "u1", number, "1")]
        if words:
            marking = Transaction().add_sliced("BITFIELD", keys.ASKED_FOR.key(self._kind), words)
            await self._database.write(marking.only_if(1, "HEXISTS", self._state, "sweeping"))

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
            for number, name, operator_id in zip(
                missing, found, found[len(missing) :], strict=False
            ):
                shown[int(number)] = Shown(
                    (name or b"").decode(), operator_id and operator_id.decode()
                )
        return shown

    def forget(self) -> None:
        """Drop the names that this process remembers."""
        self._shown = {}

    def _adding(self, names: Sequence[Name]) -> Call:
        own_keys = [self._numbers, self._spellings, self._ids, keys.ASKED_FOR.key(self._kind)]
        return Call(
            Script.beside(__package__, "numbering"),
            [*own_keys, self._state, keys.TRACK_FACTS.key()],
            [self._kind, for_lua(names)],
        )
