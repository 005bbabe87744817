"""A deletion is not undone by a request that was still being received."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from tests.support.plain import picture

PICTURE = picture(1)


def overtaken(system, method, path, body, deleted):
    """The answer to a request whose body ends only after a DELETE of that path was answered."""
    is_begun, is_deleted = Event(), Event()

    def slowly():
        yield body[:1]
        is_begun.set()
        is_deleted.wait()
        yield body[1:]

    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(system.http.request, method, path, content=slowly())
        is_begun.wait()
        for _ in range(3):  # by when the gateway has taken the slow request up
            system.get("/v1/status")
        system.call("DELETE", deleted, 204)
        is_deleted.set()
        return answer.result()


@pytest.mark.parametrize("is_known", [True, False], ids=["known", "new"])
@pytest.mark.parametrize("deleted", ["", "/avatar"], ids=["user", "avatar"])
def test_an_upload(embedded, deleted, is_known):
    user = f"/v1/users/{is_known}{deleted.strip('/')}"
    if is_known:
        embedded.call("PATCH", user, json={"city": "Oslo"})
    answer = overtaken(embedded, "PUT", f"{user}/avatar?wait=true", PICTURE, user + deleted)
    assert answer.status_code == 409
    embedded.call("GET", f"{user}/avatar", 404)
    embedded.call("GET", user, 200 if is_known and deleted else 404)

    embedded.call("PUT", f"{user}/avatar?wait=true", content=PICTURE)
    assert embedded.get(user)["avatar_status"] == "ready"


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/v1/listens?wait=true", [{"user": "ann", "artist": "Air"}]),
        ("POST", "/v1/playcounts?wait=true", [{"user": "ann", "artist": "Air", "plays": 9}]),
        ("PUT", "/v1/users/ann/picks", ["Air"]),
        ("PATCH", "/v1/users", [{"user": "ann", "city": "Oslo"}]),
    ],
)
def test_any_other_write(embedded, method, path, body):
    assert overtaken(embedded, method, path, json.dumps(body).encode(), "/v1/users/ann").is_success
    embedded.call("GET", "/v1/users/ann", 404)
