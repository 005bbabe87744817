"""Ports on loopback for the servers that tests start."""

import socket
from contextlib import suppress
from random import SystemRandom

# Below the range that outgoing connections draw on, so a killed server finds its port still free.
_UNUSED = iter(SystemRandom().sample(range(12_000, 32_000), 20_000))


def free_port():
    for port in _UNUSED:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("No port is free.")
