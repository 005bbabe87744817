"""Hands `recommendations-ready` to the requests that wait for it."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from firstspin.bus import Batch
from firstspin.events import RecommendationsReady

MOST_UNREAD = 1_000  # after which a slow reader is cut off

Inbox = asyncio.Queue[RecommendationsReady]


class FreshLists:
    def __init__(self) -> None:
        self._inboxes: defaultdict[str | None, set[Inbox]] = defaultdict(set)

    @contextmanager
    def watch(self, user: str | None) -> Iterator[Inbox]:
        """One user's lists, or everyone's. A full inbox has missed some."""
        inbox = Inbox(MOST_UNREAD)
        self._inboxes[user].add(inbox)
        try:
            yield inbox
        finally:
            self._inboxes[user].remove(inbox)
            if not self._inboxes[user]:
                del self._inboxes[user]

    async def announce(self, batch: Batch[RecommendationsReady]) -> None:
        for event in batch.events:
            for audience in (event.user, None):
                for inbox in self._inboxes.get(audience, ()):
                    if not inbox.full():
                        inbox.put_nowait(event)


async def list_for_picture(inbox: Inbox, version: int) -> RecommendationsReady:
    """Wait for the list of this picture, or of one that replaced it."""
    while ((ready := await inbox.get()).avatar_version or 0) < version:
        pass
    return ready
