"""The rules by which a name that is not known gets a number.

A name is looked up by its id if it has one, or else by its spelling. With `?` in front, an identity
has only been mentioned, and no listener has used it. Both forms lead to one number.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

MENTIONED = "?"


class Name(NamedTuple):
    identity: str  # what it is looked up by: its id if it has one, or else `by_name`
    by_name: str
    spelling: str
    operator_id: str  # or ''
    fact: bytes = b""  # a new track's first tracks.FACT


def both_forms(identity: str) -> tuple[str, str]:
    used = identity.removeprefix(MENTIONED)
    return used, MENTIONED + used


class Adding:
    """Gathers the entries that some names need. `known` has both forms of their identities."""

    def __init__(self, count: int, known: Mapping[str, int], with_ids: Sequence[int]) -> None:
        self.numbers: dict[str, int] = {}
        self.ids: dict[int, str] = {}
        self.added: list[Name] = []  # numbered from `count` on
        self.has_respelled = False
        self._count, self._known, self._with_ids = count, dict(known), set(with_ids)

    def number(self, name: Name) -> int:
        identity, by_name, known = name.identity, name.by_name, self._known
        if (number := known.get(identity)) is not None:
            return number
        if (number := self._find(identity)) is None:
            number = self._number_by_name(name)
        elif identity.startswith(MENTIONED):
            return number
        elif known.get(MENTIONED + by_name) == number:
            self._lead_unless_taken(by_name, number)
        self.numbers[identity] = known[identity] = number
        return number

    def _find(self, identity: str) -> int | None:
        used, mentioned = both_forms(identity)
        return self._known.get(used, self._known.get(mentioned))

    def _number_by_name(self, name: Name) -> int:
        # A name that was seen without an id takes the first id that it is seen with.
        number = self._find(name.by_name) if name.operator_id else None
        if number is None or number in self._with_ids:
            number = self._count + len(self.added)
            self.added.append(name)
        else:
            self.has_respelled = True
        if name.operator_id:
            self.ids[number] = name.operator_id
            self._with_ids.add(number)
        if name.spelling:
            self._lead_unless_taken(name.by_name, number)
        return number

    def _lead_unless_taken(self, identity: str, number: int) -> None:
        if identity not in self._known:
            self.numbers[identity] = self._known[identity] = number
