"""Takes deleted data off the disk by its deadline, and what a crash left in the AOF."""

import logging
import time

from redis.exceptions import ResponseError

from firstspin.service import Context
from firstspin.store.aof import AppendOnlyFile
from firstspin.store.transport.dead_letters import DeadLetters

log = logging.getLogger(__name__)


class Housekeeping:
    def __init__(self, context: Context) -> None:
        self._aof = AppendOnlyFile(context.database)
        self._dead_letters = DeadLetters(context.database)

    async def tidy(self) -> None:
        now = time.time()
        if await self._dead_letters.expire():
            await self._aof.note_erasure(now)
        try:
            await self._aof.rewrite_if_due(now)
        except ResponseError as error:
            log.warning("the AOF was not rewritten", extra={"fault": str(error)})
        await self._aof.rewrite_after_restart()
