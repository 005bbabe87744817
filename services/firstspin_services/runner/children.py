"""Child processes that come back when they crash, and end when their parent does."""

import asyncio
import logging
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from firstspin.errors import UnavailableError

RESTART_SECONDS = 0.5
STOP_SECONDS = 30

# This shell script runs the child beside a watcher, which kills it once a pipe from the parent
# closes. The pipe closes even if the parent is killed with -9. SIGTTOU is ignored, because it would
# stop a child that logs to a terminal which is set to `tostop`.
_LIFELINE = (
    'trap "" TTOU; exec 3<&0; (read -r _ <&3; kill $$) >/dev/null 2>&1 & exec "$@" 3<&- </dev/null'
)

log = logging.getLogger(__name__)


@dataclass
class Child:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str] | None = None
    inherits: Sequence[int] = ()
    hint: str = "see its message above"
    mend: Callable[[], bool] = lambda: False  # after an exit; True if it has removed the cause
    _process: "subprocess.Popen[bytes]" = field(init=False)

    def start(self) -> None:
        # The child gets its own process group, so that Ctrl-C does not reach it and the parent can
        # stop it in its turn. It does not get its own session, because Linux shares the CPU evenly
        # among sessions, whatever their niceness.
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _LIFELINE, self.name, *self.command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=self.environment,
            pass_fds=self.inherits,
            process_group=0,
        )

    async def check_started(self) -> None:
        if self._process.poll() is not None:
            await self.stop()
            if not await asyncio.to_thread(self.mend):
                raise UnavailableError(f"{self.name} could not start: {self.hint}.")
            self.start()

    async def finished(self) -> None:
        """For a child that ends by itself."""
        if await asyncio.to_thread(self._process.wait):
            raise UnavailableError(f"{self.name} has failed: {self.hint}.")

    async def keep_running(self) -> None:
        while True:
            if (status := self._process.poll()) is not None:
                log.error("restarting", extra={"child": self.name, "exit_status": status})
                await self.stop()
                await asyncio.to_thread(self.mend)
                self.start()
            await asyncio.sleep(RESTART_SECONDS)

    async def stop(self) -> None:
        process = self._process
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            await asyncio.to_thread(process.wait, STOP_SECONDS)
        if process.stdin and not process.stdin.closed:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)  # the watcher, and anything stuck
            process.stdin.close()


@asynccontextmanager
async def started(*children: Child) -> AsyncIterator[None]:
    for child in children:
        child.start()
    try:
        yield
    finally:
        await asyncio.gather(*(child.stop() for child in children))


@asynccontextmanager
async def kept_running(*children: Child) -> AsyncIterator[None]:
    watches = [asyncio.create_task(child.keep_running()) for child in children]
    try:
        yield
    finally:
        for watch in watches:
            watch.cancel()
