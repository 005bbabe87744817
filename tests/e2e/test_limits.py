"""What slow, stalled and oversized requests can take from a gateway."""

import json
import select
import socket
from contextlib import ExitStack, suppress
from http.client import HTTPResponse

import httpx
import pytest

from tests.support.processes import processes
from tests.support.system import KEY, eventually

SETTINGS = {"FIRSTSPIN_RECEIVE_TIMEOUT": 4}
PATIENCE_SECONDS = 30


@pytest.fixture
def send(embedded):
    """Opens a connection and sends some bytes, or as many as the gateway takes."""
    url = httpx.URL(embedded.url)
    with ExitStack() as stack:

        def send(*parts):
            connection = socket.create_connection((url.host, url.port), PATIENCE_SECONDS)
            stack.enter_context(connection)
            with suppress(ConnectionError):
                for part in parts:
                    connection.sendall(part)
            return connection

        yield send


def head(length, path="POST /v1/listens"):
    lines = [f"{path} HTTP/1.1", f"Authorization: Bearer {KEY}", f"Content-Length: {length}"]
    return "\r\n".join([*lines, "", ""]).encode()


def answer(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        assert json.loads(response.read()).get("status", 200) == response.status
        return response.status


def resident_megabytes(system):
    return processes()[system.process.pid].resident_bytes / 1e6


def test_stalled_bodies_are_bounded_together_and_time_out(embedded, send):
    before, most, body = resident_megabytes(embedded), 0, b" " * 31_000_000
    stalled = []
    for _ in range(12):
        stalled.append(send(head(len(body) + 1), body))
        most = max(most, resident_megabytes(embedded))
    assert most - before < 200
    embedded.listens([{"user": "ann", "artist": "Low"}])
    assert {answer(connection) for connection in stalled} == {408, 503}
    embedded.call("POST", "/v1/listens", 202, content=body + b"[]")


@pytest.mark.parametrize("path", ["POST /v1/listens", "PUT /v1/users/ann/avatar"])
def test_a_body_that_only_trickles_times_out(send, path):
    connection = send(head(1_000, path))

    def is_answered():
        return select.select([connection], [], [], 0.5)[0] or not connection.send(b" ")

    eventually(is_answered, PATIENCE_SECONDS)
    assert answer(connection) == 408


@pytest.mark.parametrize(
    "rest",
    [
        b" HTTP/1.1\r\nX: " + b"x" * 1_000_000,
        b" HTTP/1.1\r\n" + b"X: x\r\n" * 1_000,
        b"?" + b"x" * 1_000_000 + b" HTTP/1.1",
    ],
    ids=["long", "many", "query"],
)
def test_oversized_headers_are_refused_without_a_key(send, rest):
    assert answer(send(b"GET /healthz", rest, b"\r\n\r\n")) == 431


def test_long_headers_under_the_limit_work_again_and_again(embedded):
    for _ in range(3):
        embedded.call("GET", "/healthz", headers={"Cookie": "x" * 90_000})


def test_unfinished_headers_are_bounded_together_and_time_out(embedded, send):
    silent = send()
    unfinished = [send(b"GET /healthz HTTP/1.1\r\nX: " + b"x" * 99_000) for _ in range(400)]
    embedded.get("/healthz")
    assert {answer(connection) for connection in unfinished} == {408, 503}
    assert answer(silent) == 408
