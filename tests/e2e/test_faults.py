"""A year of listens and a flow of avatars stream in, while everything is killed in turn.

FAULTS=100 makes it a long run, and SEED another one. With `pytest -s` it prints what it did.
"""

import csv
import json
import os
import random
import signal
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count

import httpx
import pytest
from aiokafka.errors import KafkaError

from tests.support.cluster import cluster, noise
from tests.support.cluster_crashing import CrashingProcess
from tests.support.system import eventually

pytestmark = [pytest.mark.kafka, pytest.mark.timeout(3600)]

GROUPS = (
    ["gateway"],
    ["listening"],
    ["descriptor", "neighbor"],
    ["recommender", "trainer", "monitor"],
)
LISTENS_A_REQUEST = 250


class Traffic:
    """Clients that try again until they are answered. Listens keep pace with the faults."""

    def __init__(self, system, listens):
        self.system, self.listens = system, listens
        self.share_allowed = 0.0
        self.is_over = threading.Event()
        self.accepted_avatars = {}

    def send_listens(self):
        for turn, start in enumerate(range(0, len(self.listens), LISTENS_A_REQUEST)):
            while start >= self.share_allowed * len(self.listens):
                if self.is_over.wait(0.02):
                    return
            part = self.listens[start : start + LISTENS_A_REQUEST]
            self._insist(partial(self._post if turn % 2 else self._produce, part))
            time.sleep(0.05)

    def send_avatars(self):
        for number in count():
            if self.is_over.wait(0.3):
                return
            with suppress(httpx.TransportError):
                answer = self.system.http.put(
                    f"/v1/users/new{number}/avatar", content=noise(number)
                )
                assert answer.status_code in (202, 503), answer.text
                if answer.is_success:
                    self.accepted_avatars[f"new{number}"] = answer.json()["version"]

    def _post(self, listens):
        answer = self.system.http.post("/v1/listens", json=listens)
        assert answer.status_code in (202, 503), answer.text
        return answer.is_success

    def _produce(self, listens):
        self.system.produce("listening-events", [json.dumps(each).encode() for each in listens])
        return True

    def _insist(self, send):
        while not self.is_over.is_set():
            with suppress(httpx.TransportError, KafkaError):
                if send():
                    return
            time.sleep(0.2)


class Faults:
    """Each strikes something that is at work, while others may still be recovering."""

    def __init__(self, system):
        self.system = system
        self.spare = None
        self.probe_times = count(1)
        kills = {f"kill {'+'.join(each)}": partial(self.kill, each[0]) for each in GROUPS}
        self.kinds = kills | {
            "crash before an event": self.crash_before_an_event,
            "rebalance": self.rebalance,
            "restart Redis": self.restart_redis,
            "restart Kafka": self.restart_kafka,
        }

    def wait_for(self, *processes):
        """Meanwhile, start again whatever has died, as a supervisor would."""

        def are_ready():
            for each in self.system.processes:
                if each.process.poll() is not None:
                    assert "Traceback" not in each.log.read_text(), each.log.read_text()[-4000:]
                    each.start()
            time.sleep(0.2)
            return all(each.is_ready() for each in processes)

        eventually(are_ready, 600)

    def kill(self, service, strike):
        self.wait_for(process := self.system.process_of(service))
        strike()
        process.kill()

    def crash_before_an_event(self, strike):
        service = random.choice(["gateway", "descriptor", "listening"])
        replicas = [each for each in self.system.processes if service in each.services]
        self.wait_for(self.system.process_of("gateway"), *replicas)
        for each in replicas:
            each.process.send_signal(signal.SIGUSR1)
        strike()

        def has_crashed():
            # A listen of its own makes an event, in case the year's have all been counted.
            # Each has its own time, or two probes' events would look like one that was repeated.
            probe = {"user": "probe", "artist": "a0", "listened_at": next(self.probe_times)}
            self.system.produce("listening-events", [json.dumps(probe).encode()])
            return any(each.process.poll() == -signal.SIGKILL for each in replicas)

        eventually(has_crashed, 300)
        for each in replicas:
            each.process.send_signal(signal.SIGUSR2)

    def rebalance(self, strike):
        """A second replica joins or, if it is there, leaves."""
        if self.spare:
            self.wait_for(self.spare)
            strike()
            self.system.processes.remove(self.spare)
            assert self.spare.stop() == 0
            self.spare = None
        else:
            self.spare = self.system.run("listening", "descriptor")
            self.wait_for(self.spare)
            strike()

    def restart_redis(self, strike):
        self._restart(self.system.redis_process, strike)
        self.system.redis_process.wait_until_ready()

    def restart_kafka(self, strike):
        self._restart(self.system.kafka, strike)

    def _restart(self, server, strike):
        self.wait_for(*self.system.processes)
        strike()
        server.kill()
        server.start()


def test_counts_are_exact_and_every_accepted_avatar_has_its_list(data, kafka, tmp_path):
    with (data / "logs" / "year.tsv").open() as file:
        listens = list(csv.DictReader(file, delimiter="\t"))
    random.seed(int(os.environ.get("SEED", 1)))

    with (
        cluster(tmp_path, kafka, GROUPS, CrashingProcess) as system,
        ThreadPoolExecutor(2) as threads,
    ):
        traffic, faults = Traffic(system, listens), Faults(system)
        # Each kind once, and then at random. The broker takes the longest to come back.
        weights = [0.3 if kind == "restart Kafka" else 1 for kind in faults.kinds]
        more = int(os.environ.get("FAULTS", 0)) - len(weights)
        plan = [*faults.kinds, *random.choices(list(faults.kinds), weights, k=more)]
        random.shuffle(plan)

        def strike():
            traffic.share_allowed += 1 / (len(plan) + 1)
            time.sleep(random.uniform(0.05, 0.4))

        listening, uploading = map(threads.submit, (traffic.send_listens, traffic.send_avatars))
        try:
            for number, kind in enumerate(plan, 1):
                print(number, kind, flush=True)
                faults.kinds[kind](strike)
            traffic.share_allowed = 1
            faults.wait_for(*system.processes)
            listening.result(600)
        finally:
            traffic.is_over.set()
        uploading.result()

        expected = defaultdict(Counter)
        for user, artist, _ in {(e["user"], e["artist"], e["listened_at"]) for e in listens}:
            expected[user][artist] += 1
        eventually(lambda: not avatars_without_a_list(system, traffic.accepted_avatars), 300)
        eventually(lambda: has_counted_everything(system), 300)
        assert {user: system.profile(user)["playcounts"] for user in expected} == expected
        assert system.get("/v1/dead-letters")["total"] == 0

        # Every counted listen was announced. A relay may repeat an event, but only as it is.
        probes = sum(system.profile("probe")["playcounts"].values())
        total = sum(plays.total() for plays in expected.values())
        eventually(lambda: announced_listens(system) == total + probes)
        assert len(traffic.accepted_avatars) >= len(plan)
        print(dict(Counter(plan)), f"{total} listens, {len(traffic.accepted_avatars)} avatars")


def avatars_without_a_list(system, accepted):
    lists = map(json.loads, system.read("recommendations-ready"))
    return accepted.items() - {(each["user"], each["avatar_version"]) for each in lists}


def has_counted_everything(system):
    with system.redis() as redis:
        positions = redis.hgetall("fs:positions")
    read = sum(int(at.split()[1]) for name, at in positions.items() if b"listening-events/" in name)
    return read == len(system.read("listening-events"))


def announced_listens(system):
    return sum(json.loads(each)["listens"] for each in set(system.read("preferences-changed")))
