"""A bounded HTTP load from a client that costs next to nothing."""

import asyncio
import time
from urllib.parse import urlsplit

import numpy as np
import uvloop

from tests.support.system import KEY


def request(method, path, body=b""):
    head = f"{method} {path} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {KEY}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def send(url, requests, connections=1, pause=0.0, until=lambda: False):
    """Each request's seconds, and the rate of them all. Any answer but 200 is a failure."""
    address, waiting, seconds = urlsplit(url), iter(requests), []

    async def connection():
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        for message in waiting:
            started = time.perf_counter()
            writer.write(message)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
            seconds.append(time.perf_counter() - started)
            assert head.startswith(b"HTTP/1.1 200"), body
            if until():
                break
            if pause:
                await asyncio.sleep(pause)
        writer.close()

    async def main():
        started = time.perf_counter()
        await asyncio.gather(*(connection() for _ in range(connections)))
        return np.array(seconds), len(seconds) / (time.perf_counter() - started)

    return uvloop.run(main())
