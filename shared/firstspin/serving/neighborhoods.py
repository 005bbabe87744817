"""Asking the neighbor service, which alone holds an index."""

import time

import msgspec

from firstspin.arrays import Codes, Numbers
from firstspin.errors import UnavailableError
from firstspin.store.listeners.reading import Listener
from firstspin.store.packing import unpacked
from firstspin.store.transport.mailbox import Mailbox

PATIENCE_SECONDS = 2.0
REST_SECONDS = 2.0  # after no answer, so that a stuck service does not slow every read


class Question(msgspec.Struct, array_like=True):
    """Who is nearest to these codes? With a user, the answer is stored as their neighborhood."""

    codes: bytes
    user: str | None = None


def needs_refresh(listener: Listener, now: float) -> bool:
    if listener.evidence.picture is None:
        return False
    found = listener.neighborhood
    return (
        found is None
        or now >= found.expires_at
        or listener.situation.index_changes >= found.expires_at_change
        or not listener.evidence.neighbor_likes.lengths.all()  # a neighbor has gone
    )


class NeighborFinder:
    def __init__(self, mailbox: Mailbox) -> None:
        self._mailbox = mailbox
        self._resting_until = 0.0

    async def nearest(self, codes: Codes, user: str | None = None) -> Numbers:
        question = msgspec.msgpack.encode(Question(codes.tobytes(), user))
        return unpacked(await self._mailbox.ask("neighbor", question, PATIENCE_SECONDS))

    async def refresh(self, listener: Listener) -> bool:
        """Whether the neighborhood was found anew. If not, the old one has to do."""
        asked_at = time.monotonic()
        if listener.evidence.picture is None or asked_at < self._resting_until:
            return False
        try:
            await self.nearest(listener.evidence.picture, listener.name)
        except UnavailableError:
            if time.monotonic() - asked_at >= PATIENCE_SECONDS:
                self._resting_until = time.monotonic() + REST_SECONDS
            return False
        return True
