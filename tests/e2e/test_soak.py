"""Mixed traffic from several clients, while a process is killed in every round.

ROUNDS=60 makes it a long run. With `pytest -s` it prints what it did.
"""

import os
import random
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

import pytest

from firstspin.events import TOPICS
from firstspin.store import keys
from firstspin.store.transport.topics import stream_of
from tests.support.plain import picture
from tests.support.system import eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

SETTINGS = {"FIRSTSPIN_TRAIN_EVERY": 5}
VICTIMS = ("listening", "redis", "neighbor", "trainer")
CLIENTS, USERS_A_CLIENT, ACTIONS_A_ROUND, ARTISTS = 3, 40, 150, 50
# These listens have no time, so each also keeps a mark: see docs/operations.md.
LISTENER_BYTES, LISTEN_BYTES = 4096, 16 + 14
# Capped, whatever the traffic: see docs/operations.md.
BOUNDED = (keys.MODELS, keys.MONITOR, keys.FANS_JOURNAL.key(), keys.INDEX_JOURNAL.key())


class Client:
    """Has users of its own, and knows what the system must come to hold of them."""

    def __init__(self, system, number):
        self.system, self.random = system, random.Random(number)
        self.users = [f"user {number}-{n}" for n in range(USERS_A_CLIENT)]
        self.plays, self.disliked = defaultdict(Counter), defaultdict(set)
        self.pictured, self.erased, self.statuses = set(), set(), Counter()

    def act(self):
        actions = {self.listen: 40, self.read: 40, self.upload: 10, self.dislike: 3, self.erase: 1}
        for action in self.random.choices(list(actions), list(actions.values()), k=ACTIONS_A_ROUND):
            action(self.random.choice(self.users))

    def listen(self, user):
        artists = [self.artist() for _ in range(self.random.randint(1, 100))]
        rows = [{"user": user, "artist": artist, "track": "One"} for artist in artists]
        headers = {"Idempotency-Key": self.random.randbytes(8).hex()}
        self.insist("POST", "/v1/listens", json=rows, headers=headers)
        self.plays[user].update(artists)

    def read(self, user):
        route = self.random.choice(["recommendations", "radio"])
        items = self.insist("GET", f"/v1/users/{user}/{route}").json()["items"]
        assert not self.disliked[user] & {item["artist"] for item in items}

    def upload(self, user):
        self.insist("PUT", f"/v1/users/{user}/avatar", content=picture(self.random.getrandbits(32)))
        self.pictured.add(user)

    def dislike(self, user):
        self.insist("PUT", f"/v1/users/{user}/dislikes/{(artist := self.artist())}")
        self.disliked[user].add(artist)

    def erase(self, user):
        self.insist("DELETE", f"/v1/users/{user}")
        self.users[self.users.index(user)] = f"{user}+"
        self.erased.add(user)

    def artist(self):
        return f"Band {int(ARTISTS * self.random.random() ** 2)}"

    def insist(self, method, path, **request):
        def send():
            response = self.system.http.request(method, path, **request)
            self.statuses[response.status_code] += 1
            if response.status_code == 503:
                assert response.headers["retry-after"]
                return None
            assert response.is_success, response.text
            return response

        return eventually(send)

    def agrees(self):
        for user in self.users:
            profile = self.system.http.get(f"/v1/users/{user}").json()
            if profile.get("playcounts", {}) != self.plays[user]:
                return False
            if (profile.get("avatar_status") == "ready") != (user in self.pictured):
                return False
        return True


def stored_bytes(redis):
    held = [key for key in redis.scan_iter() if not key.decode("latin-1").startswith(BOUNDED)]
    return sum(redis.memory_usage(key, samples=0) or 0 for key in held)


def test_nothing_is_lost_and_nothing_piles_up(system):
    clients = [Client(system, number) for number in range(CLIENTS)]
    rounds = int(os.environ.get("ROUNDS", len(VICTIMS)))
    with ThreadPoolExecutor(CLIENTS) as threads:
        for victim in islice(cycle(VICTIMS), rounds):
            acting = [threads.submit(client.act) for client in clients]
            time.sleep(0.2)
            system.crash(victim)
            for each in acting:
                each.result()
            system.wait_until_ready()

    eventually(lambda: all(client.agrees() for client in clients))
    with system.redis() as redis:
        queues = [*(stream_of(topic.name) for topic in TOPICS), *keys.OUTBOX.each()]
        eventually(lambda: not any(map(redis.xlen, queues)))
        held = stored_bytes(redis)
    erased = {user for client in clients for user in client.erased}
    assert {system.http.get(f"/v1/users/{user}").status_code for user in erased} == {404}
    assert system.get("/v1/dead-letters")["total"] == 0

    listens = sum(client.plays[user].total() for client in clients for user in client.users)
    budget = CLIENTS * USERS_A_CLIENT * LISTENER_BYTES + listens * LISTEN_BYTES
    statuses = sum((client.statuses for client in clients), Counter())
    print(f"{rounds} kills, {dict(statuses)}, {listens} listens, {held / budget:.2f} of the budget")
    assert held <= budget
