"""A list that is given again must be the one that would be made anew."""

import pytest

from tests.support.plain import picture

BANDS = [f"Band {number}" for number in range(9)]
CHANGES = {
    "own play": lambda s: s.listens([{"user": "ann", "artist": "Band 7"}]),
    "another's like": lambda s: s.like("fan 0", "Newcomer"),
    "pick": lambda s: s.call("PUT", "/v1/users/ann/picks", 204, json=["Band 3"]),
    "dislike": lambda s: s.call("PUT", "/v1/users/ann/dislikes/Band 1", 204),
    "picture": lambda s: s.upload("ann", picture(100)),
    "withdrawal": lambda s: s.call("PUT", "/v1/withdrawn/Band 2", 204),
    "erased neighbor": lambda s: s.call("DELETE", "/v1/users/fan 5", 204),
    "no picture": lambda s: s.call("DELETE", "/v1/users/ann/avatar", 204),
    "model": lambda s: s.call("POST", "/v1/models"),
    "erasure": lambda s: s.call("DELETE", "/v1/users/ann", 204),
}


@pytest.fixture(scope="module")
def town(embedded):
    for fan in range(9):
        embedded.like(f"fan {fan}", *BANDS[: fan + 1])
        embedded.upload(f"fan {fan}", picture(fan))
    embedded.like("ann", "Band 0")
    return embedded


def test_every_kind_of_change_shows_in_the_next_read(town):
    for name, change in CHANGES.items():
        before = town.recommendations("ann")
        assert town.recommendations("ann") == before
        change(town)
        after = town.recommendations("ann")
        assert after == town.recommendations("ann", model="hybrid"), name
        assert after != before, name


def test_reads_are_timed_under_their_route(town):
    town.recommendations("ann")
    assert 'route="/v1/users/{user}/recommendations"' in town.http.get("/metrics").text
