"""A year of listens, avatars and erasures stream in, while everything is killed in turn.

It runs on three Kafka brokers, and a Redis Cluster of three primaries with their replicas.
FAULTS=100 makes it a long run, and SEED another one. With `pytest -s` it prints what it did.
"""

import asyncio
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

from firstspin.store import keys
from tests.support.cluster import cluster, noise
from tests.support.cluster_crashing import CrashingProcess
from tests.support.kafka import brokers
from tests.support.redis_cluster import redis_cluster
from tests.support.system import eventually

pytestmark = [pytest.mark.kafka, pytest.mark.timeout(7200)]

GROUPS = (
    ["gateway"],
    ["listening"],
    ["descriptor", "neighbor"],
    ["recommender", "trainer", "monitor"],
)
LISTENS_A_REQUEST = 250
WEIGHTS = {"fail over": 4, "restart a primary": 3, "kill a replica": 2, "move slots": 4}
SHARED_PLACES = (keys.COMMUNITY, keys.CATALOG, keys.MODELS, keys.MONITOR)


class Traffic:
    """Clients that try again until they are answered. Listens keep pace with the faults."""

    def __init__(self, system, listens):
        self.system, self.listens = system, listens
        self.share_allowed = 0.0
        self.is_over = threading.Event()
        self.accepted_avatars = {}
        self.erased = []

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

    def erase_users(self):
        """Each is erased while what they sent may still be on its way."""
        for number in count():
            if self.is_over.wait(1):
                return
            user = f"gone{number}"
            totals, picture = [{"user": user, "artist": "a0", "plays": 9}], noise(10**6 + number)
            self._insist(partial(self._send, "POST", "/v1/playcounts", json=totals))
            self._insist(partial(self._send, "PUT", f"/v1/users/{user}/avatar", content=picture))
            if self._insist(partial(self._send, "DELETE", f"/v1/users/{user}")):
                self.erased.append(user)

    def _post(self, listens):
        return self._send("POST", "/v1/listens", json=listens)

    def _send(self, method, path, **request):
        answer = self.system.http.request(method, path, **request)
        assert answer.status_code in (202, 204, 503), answer.text
        return answer.is_success

    def _produce(self, listens):
        self.system.produce("listening-events", [json.dumps(each).encode() for each in listens])
        return True

    def _insist(self, send):
        while not self.is_over.is_set():
            with suppress(httpx.TransportError, KafkaError):
                if send():
                    return True
            time.sleep(0.2)
        return False


class Faults:
    """Each strikes something that is at work, while others may still be recovering."""

    def __init__(self, system):
        self.system = system
        self.spare = None
        self.probe_times = count(1, 60)
        kills = {f"kill {'+'.join(each)}": partial(self.kill, each[0]) for each in GROUPS}
        self.kinds = kills | {
            "crash before an event": self.crash_before_an_event,
            "rebalance": self.rebalance,
            "fail over": self.fail_over,
            "restart a primary": self.restart_a_primary,
            "kill a replica": self.kill_a_replica,
            "move slots": self.move_slots,
            "kill a broker": self.kill_a_broker,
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
            with suppress(KafkaError):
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

    def wait_for_redis(self):
        """Returns a primary. A shard that loses both its servers at once is promised nothing."""
        self.system.servers.heal()
        self.wait_for(*self.system.processes)
        self.system.servers.heal()
        return random.choice(self.system.servers.primaries())

    def wait_for_kafka(self):
        def is_whole():
            with suppress(KafkaError):
                return asyncio.run(self.system.kafka.are_in_sync())

        for broker in self.system.kafka.members:
            broker.wait_until_started()
        eventually(is_whole, 300)
        self.wait_for(*self.system.processes)

    def fail_over(self, strike):
        primary = self.wait_for_redis()
        strike()
        self.system.servers.fail_over(primary)
        primary.start()

    def restart_a_primary(self, strike):
        primary = self.wait_for_redis()
        strike()
        primary.kill()
        primary.start()

    def kill_a_replica(self, strike):
        replica = self.system.servers.replica_of(self.wait_for_redis())
        strike()
        replica.kill()
        time.sleep(0.5)
        replica.start()

    def move_slots(self, strike):
        """Two of listeners and one that they share. Each rests half way, while traffic arrives."""
        servers = self.system.servers
        self.wait_for_redis()
        for place in [*random.sample(keys.BUCKETS, 2), random.choice(SHARED_PLACES)]:
            servers.heal()
            with servers.moving_slot(servers.slot_of(place), keys_first=2):
                strike(1 / 3)

    def kill_a_broker(self, strike):
        """It stays down until the other two are serving without it."""
        self.wait_for_kafka()
        broker = random.choice(self.system.kafka.members)
        strike()
        broker.kill()
        total = [{"user": "witness", "artist": "a0", "plays": 1}]
        post = partial(self.system.http.post, "/v1/playcounts?wait=true", json=total)
        eventually(lambda: post().status_code == 200, 300)
        broker.launch()


def test_counts_are_exact_avatars_get_their_lists_and_the_erased_stay_erased(data, tmp_path):
    with (data / "logs" / "year.tsv").open() as file:
        listens = list(csv.DictReader(file, delimiter="\t"))
    random.seed(int(os.environ.get("SEED", 1)))

    with (
        brokers(tmp_path / "kafka") as kafka,
        cluster(tmp_path, kafka, GROUPS, CrashingProcess, redis_cluster) as system,
        ThreadPoolExecutor(3) as threads,
    ):
        traffic, faults = Traffic(system, listens), Faults(system)
        weights = [WEIGHTS.get(kind, 1) for kind in faults.kinds]  # each kind once, then by these
        more = int(os.environ.get("FAULTS", 0)) - len(weights)
        plan = [*faults.kinds, *random.choices(list(faults.kinds), weights, k=more)]
        random.shuffle(plan)

        def strike(share=1):
            traffic.share_allowed += share / (len(plan) + 1)
            time.sleep(random.uniform(0.05, 0.4))

        clients = (traffic.send_listens, traffic.send_avatars, traffic.erase_users)
        listening, uploading, erasing = map(threads.submit, clients)
        try:
            for number, kind in enumerate(plan, 1):
                print(time.strftime("%T"), number, kind, flush=True)
                faults.kinds[kind](strike)
            traffic.share_allowed = 1
            faults.wait_for_redis()
            faults.wait_for_kafka()
            listening.result(600)
        finally:
            traffic.is_over.set()
        uploading.result()
        erasing.result()

        expected = defaultdict(Counter)
        for user, artist, _ in {(e["user"], e["artist"], e["listened_at"]) for e in listens}:
            expected[user][artist] += 1
        eventually(lambda: not avatars_without_a_list(system, traffic.accepted_avatars), 300)
        eventually(lambda: has_counted_everything(system), 300)
        assert {user: system.profile(user)["playcounts"] for user in expected} == expected
        statuses = {system.http.get(f"/v1/users/{user}").status_code for user in traffic.erased}
        assert statuses == {404}
        assert system.get("/v1/dead-letters")["items"] == []

        # Every counted listen was announced. A relay may repeat an event, but only as it is.
        probes = sum(system.profile("probe")["playcounts"].values())
        total = sum(plays.total() for plays in expected.values())
        eventually(lambda: announced_listens(system) == total + probes)
        assert len(traffic.accepted_avatars) >= len(plan)
        print(dict(Counter(plan)), f"{total} listens, {len(traffic.accepted_avatars)} avatars")
        print(f"{len(traffic.erased)} erasures")


def avatars_without_a_list(system, accepted):
    lists = map(json.loads, system.read("recommendations-ready"))
    return accepted.items() - {(each["user"], each["avatar_version"]) for each in lists}


def has_counted_everything(system):
    with system.redis() as redis:
        positions = redis.hgetall(keys.POSITIONS.key())
    read = sum(int(at.split()[1]) for name, at in positions.items() if b"listening-events/" in name)
    return read == len(system.read("listening-events"))


def announced_listens(system):
    return sum(json.loads(each)["listens"] for each in set(system.read("preferences-changed")))
