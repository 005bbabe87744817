"""Service processes for tests that kill many.

Each is forked with its imports done, which is most of a start. After SIGUSR1 it kills itself
between a Lua call and the event that the call committed. SIGUSR2 takes that back.
"""

import multiprocessing
import os
import signal
import sys
import threading

from firstspin.bus.kafka import KafkaBus
from firstspin.events import AVATAR_UPLOADED, DESCRIPTOR_COMPUTED, PREFERENCES_CHANGED
from firstspin.service import SERVICES
from firstspin_services.cli.main import main
from tests.support import COMMAND
from tests.support.cluster import ServiceProcess

FORKING = multiprocessing.get_context("forkserver")


class CrashingProcess(ServiceProcess):
    def start(self):
        parts = (*SERVICES, "cli.main", "runner.host")
        imports = [*(f"firstspin_services.{part}" for part in parts), "firstspin.bus.kafka.agents"]
        FORKING.set_forkserver_preload(["pytest", *imports])
        self.process = _Fork(target=_run, args=(self.command[len(COMMAND) :], self.env, self.log))
        self.process.start()


class _Fork(FORKING.Process):
    """Handled as a Popen is."""

    def poll(self):
        return self.exitcode

    def wait(self, seconds=None):
        self.join(seconds)
        return self.exitcode

    def send_signal(self, number):
        if self.is_alive():
            os.kill(self.pid, number)


def _run(arguments, env, log):
    armed, send = threading.Event(), KafkaBus.send

    async def send_or_die(bus, topic, records):
        if armed.is_set() and topic in (AVATAR_UPLOADED, DESCRIPTOR_COMPUTED, PREFERENCES_CHANGED):
            os.kill(os.getpid(), signal.SIGKILL)
        await send(bus, topic, records)

    KafkaBus.send = send_or_die
    signal.signal(signal.SIGUSR1, lambda *_: armed.set())
    signal.signal(signal.SIGUSR2, lambda *_: armed.clear())
    os.environ.clear()
    os.environ.update(env)
    with log.open("a") as file:
        os.dup2(file.fileno(), 2)
    sys.argv[1:] = arguments
    main()
