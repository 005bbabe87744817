"""The firstspin command, with a trap between a Lua call and the event that it committed.

After SIGUSR1, the process kills itself as it is about to relay one. SIGUSR2 takes that back.
"""

import os
import signal
import threading

from firstspin.bus.kafka import KafkaBus
from firstspin.events import AVATAR_UPLOADED, DESCRIPTOR_COMPUTED, PREFERENCES_CHANGED
from firstspin_services.cli.main import main

armed, send = threading.Event(), KafkaBus.send


async def send_or_die(bus, topic, records):
    if armed.is_set() and topic in (AVATAR_UPLOADED, DESCRIPTOR_COMPUTED, PREFERENCES_CHANGED):
        os.kill(os.getpid(), signal.SIGKILL)
    await send(bus, topic, records)


if __name__ == "__main__":
    KafkaBus.send = send_or_die
    signal.signal(signal.SIGUSR1, lambda *_: armed.set())
    signal.signal(signal.SIGUSR2, lambda *_: armed.clear())
    main()
