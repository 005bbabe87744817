"""Commands that Redis runs as one step, and only if nothing that they rest on has changed."""

from collections.abc import Iterator, Sequence
from hashlib import sha1
from importlib.resources import files
from typing import Any, Self

import msgpack

from firstspin.store.keys import place_of

Word = bytes | str | int | float
Command = tuple[Any, ...]  # its name, its key, and the other words

SCRIPT = (files(__package__) / "transactions.lua").read_text()
SCRIPT_DIGEST = sha1(SCRIPT.encode(), usedforsecurity=False).hexdigest()
WORDS_A_COMMAND = 3_000  # Lua unpacks only a few thousand; this divides by 2, 3 and 4


class Transaction:
    """Its keys must all be in one place. Replies are Redis's own, not parsed by redis-py.

    Lua's numbers are doubles, so give an integer of over 53 bits as text.
    """

    __slots__ = ("commands", "guards")

    def __init__(self, *commands: Command) -> None:
        self.guards: list[Command] = []
        self.commands = list(commands)

    def only_if(self, expected: bytes | str | int, *read: Word) -> Self:
        """Run it only if this command replies as expected. No reply counts as ''."""
        self.guards.append(("=", expected, *read))
        return self

    def only_if_below(self, limit: str, *read: Word) -> Self:
        """Run it only if this command's reply sorts before the limit."""
        self.guards.append(("<", limit, *read))
        return self

    def add(self, name: str, key: str, *words: Word) -> Self:
        self.commands.append((name, key, *words))
        return self

    def add_sliced(self, name: str, key: str, words: Sequence[Word]) -> Self:
        """A command that takes any number of words, such as HSET: none, or very many."""
        self.commands += sliced(name, key, words)
        return self

    @property
    def place(self) -> str:
        return place_of(self.commands[0][1])


def sliced(name: str, key: str, words: Sequence[Word]) -> Iterator[Command]:
    for start in range(0, len(words), WORDS_A_COMMAND):
        yield (name, key, *words[start : start + WORDS_A_COMMAND])


def script_words(transactions: Sequence[Transaction]) -> tuple[Word, ...]:
    """What follows the script in an EVAL, for transactions of one place."""
    keys: set[str] = set()
    for each in transactions:
        keys.update([guard[3] for guard in each.guards], [command[1] for command in each.commands])
        keys.update([command[2] for command in each.commands if command[0] == "RENAME"])
    # Redis reads only the old MessagePack, which has no type for bytes.
    steps = msgpack.packb(
        [(each.guards, each.commands) for each in transactions], use_bin_type=False
    )
    return (len(keys), *keys, steps)
