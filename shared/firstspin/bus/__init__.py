"""What services ask of an event bus. `streams` and `kafka` provide it."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Protocol

import msgspec

from firstspin.events import E, Topic

if TYPE_CHECKING:
    from firstspin.bus.consumer import Consumer


class Record(msgspec.Struct, gc=False):
    """An event as the bus holds it."""

    key: bytes
    value: bytes
    at: float  # when it was written, in Unix seconds
    place: str  # unique within the topic, even if the topic is made anew


@dataclass(frozen=True)
class Batch(Generic[E]):
    events: list[E]
    records: list[Record]  # where each event came from


@dataclass(frozen=True)
class Subscription(Generic[E]):
    """A handler's claim on a topic.

    A shared subscription gets every event at least once, in one of the service's replicas, so
    its handler must be safe to repeat. A broadcast one gets, in every replica, the events
    published while that replica runs. A handler raises InputError for an event that can never
    be processed, and the rest of the batch is then delivered without it.
    """

    topic: Topic[E]
    handle: Callable[[Batch[E]], Awaitable[None]]
    broadcast: bool = False


class Bus(Protocol):
    async def send(self, topic: Topic[Any], records: Sequence[tuple[bytes, bytes]]) -> None:
        """Append (key, value) pairs, and return once they would survive a crash."""

    async def run(
        self, consumers: Sequence["Consumer[Any]"], given: Collection[Topic[Any]] = ()
    ) -> None:
        """Feed the consumers until cancelled, and publish the store's events on `given` topics."""

    async def backlog_bytes(self) -> int:
        """About how much has been sent and not yet processed."""


async def publish(bus: Bus, topic: Topic[E], events: Iterable[tuple[str, E]]) -> None:
    """Send (user, event) pairs."""
    if records := [(user.encode(), msgspec.json.encode(event)) for user, event in events]:
        await bus.send(topic, records)
