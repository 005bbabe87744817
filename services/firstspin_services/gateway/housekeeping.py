"""Finishes what a crash cut short, and takes deleted data off the disk by its deadline."""

import logging
import time
from functools import partial

from redis.exceptions import ResponseError

from firstspin.errors import UnavailableError
from firstspin.retry import described, every
from firstspin.service import Context, Job
from firstspin.store.aof import AppendOnlyFiles, note_erasure
from firstspin.store.listeners.merging import Merges
from firstspin.store.listeners.outboxes import Outboxes
from firstspin.store.listeners.renumbering import Renumbering
from firstspin.store.transactions import Transaction
from firstspin.store.transport.dead_letters import DeadLetters

log = logging.getLogger(__name__)


class Housekeeping:
    def __init__(self, context: Context) -> None:
        self._database = database = context.database
        self._aof, self._dead_letters = AppendOnlyFiles(database), DeadLetters(database)
        self._outboxes, self._merges = Outboxes(database), Merges(database)
        self._has_had_replicas = False
        self._overdue = context.metrics.gauge(
            "erasure_overdue_seconds",
            "For how long erased data has been on disk past its deadline.",
        )
        self._without_replica = context.metrics.gauge(
            "redis_primaries_without_replica",
            "Primaries that have none, where there were replicas.",
        )

    def tasks(self) -> list[Job]:
        return [
            partial(every, 1, self._outboxes.drain),
            partial(every, 1, self._measure),
            partial(every, 5, self._tidy),
            partial(every, 5, Renumbering(self._database).finish_all),
            partial(every, 5, self._rewrite),
        ]

    async def _tidy(self) -> None:
        await self._merges.finish_all(time.time())
        if await self._dead_letters.expire():
            await self._database.write(Transaction(*note_erasure(time.time())))

    async def _rewrite(self) -> None:
        try:
            await self._aof.rewrite_if_due()
            await self._aof.rewrite_after_restart()
        except (ResponseError, UnavailableError) as fault:
            log.warning(
                "the AOF was not rewritten; trying again", extra={"fault": described(fault)}
            )

    async def _measure(self) -> None:
        database = self._database
        waited = await self._aof.erased_for() or 0
        self._overdue.set(max(0, waited - database.settings.erase_within))
        replicas = [(await database.safeguards(p)).replicas for p in database.servers.primaries()]
        self._has_had_replicas |= any(replicas)
        self._without_replica.set(replicas.count([]) if self._has_had_replicas else 0)
