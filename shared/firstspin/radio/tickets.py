"""Tickets: what the radio remembers of the tracks that it has handed out."""

from collections.abc import Sequence
from secrets import token_hex
from typing import Literal, NamedTuple, Self, get_args

import msgspec

from firstspin.events import Source
from firstspin.radio.mix import Slot

Rule = Literal["album", "artist", "running", "repeat"]  # in the order in which they are relaxed

MOST_TICKETS = 1_000  # of one listener
KEPT_FOR_OPERATORS = 50  # the latest stay after they have lapsed


class Label(NamedTuple):
    """How a track was chosen. A ticket's text carries it, so the monitor needs no lookup.

    >>> label = Label("new", "picture", control=False, newcomer=True)
    >>> Label.of(label.new_ticket()) == label, Label.of("someone else's")
    (True, None)
    """

    slot: Slot
    source: Source
    control: bool
    newcomer: bool

    def new_ticket(self) -> str:
        return f"{self.slot}.{self.source}.{self.control:d}{self.newcomer:d}.{token_hex(8)}"

    @classmethod
    def of(cls, ticket: str) -> Self | None:
        """None for a text that the radio did not write."""
        match ticket.split("."):
            case [slot, source, "00" | "01" | "10" | "11" as flags, _] if slot in get_args(
                Slot
            ) and source in get_args(Source):
                return cls(slot, source, flags[0] == "1", flags[1] == "1")  # type: ignore[arg-type]
        return None


class Ticket(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Whether it has been reported is not kept here: the listener's log tells."""

    text: str
    origin: int  # of the row that reports it
    at: float  # when it was handed out
    lapses_at: float
    artist: int
    track: int  # NO_TRACK if the player was left to choose one
    slot: Slot
    relaxed: tuple[Rule, ...] = ()
    reason: str = ""
    request: int = 0  # a digest of its Idempotency-Key and options; 0 if there was no key


_decoder = msgspec.msgpack.Decoder(list[Ticket])


def decode(stored: bytes | None) -> list[Ticket]:
    """Oldest first."""
    return _decoder.decode(stored) if stored else []


def encode(tickets: Sequence[Ticket], now: float) -> bytes:
    """Leaves out those that no longer matter."""
    older, latest = tickets[-MOST_TICKETS:-KEPT_FOR_OPERATORS], tickets[-KEPT_FOR_OPERATORS:]
    return msgspec.msgpack.encode([*(each for each in older if each.lapses_at > now), *latest])
