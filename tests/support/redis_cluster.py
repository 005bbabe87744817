"""Redis with replicas, on loopback: a real Cluster, and a primary under Sentinel."""

import random
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import redis
from redis.backoff import NoBackoff
from redis.crc import REDIS_CLUSTER_HASH_SLOTS as SLOTS
from redis.retry import Retry

from firstspin_services.runner.embedded_redis import mend_aof, server_binary
from tests.support.ports import free_port
from tests.support.system import eventually

HOST = "127.0.0.1"
SILENCE_MS = 2_000  # after which a node counts as failed; a busy machine needs this much
DATA_OPTIONS = {
    "appendonly": "yes",
    "appendfsync": "always",
    "aof-use-rdb-preamble": "no",
    "aof-load-truncated": "no",
    "save": '""',
    # The rest makes a replica quick to join.
    "repl-diskless-sync-delay": 0,
    "repl-ping-replica-period": 1,
}


class Node:
    """One server, which keeps its port and its files when it is killed and started again."""

    def __init__(self, folder, binary, options, flags=()):
        folder.mkdir(parents=True)
        self.folder, self.port = folder, free_port()
        self.address, self.url = f"{HOST}:{self.port}", f"redis://{HOST}:{self.port}"
        self.log, config = folder / "redis.log", folder / "redis.conf"
        lines = {"bind": HOST, "port": self.port, "dir": folder, "logfile": self.log} | options
        config.write_text("".join(f"{name} {value}\n" for name, value in lines.items()))
        self._command = [binary, config, *flags]
        self.client = redis.Redis(
            HOST, self.port, protocol=2, decode_responses=True, retry=Retry(NoBackoff(), 1)
        )

    def start(self):
        """Returns once it has loaded its data, which it may first have to have mended."""
        self.process = subprocess.Popen(self._command)

        def has_loaded():
            if not self.is_running:
                assert mend_aof(self.folder), self.log.read_text()[-3000:]
                self.process = subprocess.Popen(self._command)
            with suppress(redis.RedisError):
                return self.client.ping()

        eventually(has_loaded)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def frozen(self):
        """Its connections stay open, and nothing answers on them, as when a host drops away."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    @property
    def is_running(self):
        return self.process.poll() is None

    @property
    def is_primary(self):
        return self.is_running and self.client.info("replication")["role"] == "master"

    @property
    def online_replicas(self):
        """The ports of those that have caught up with it."""
        replication = self.client.info("replication")
        replicas = [replication[f"slave{n}"] for n in range(replication["connected_slaves"])]
        return [each["port"] for each in replicas if each["state"] == "online"]

    def cluster(self, *arguments):
        return self.client.execute_command("CLUSTER", *arguments)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self.client.close()


class Replicated:
    """Servers in pairs of a primary and its replica. `url` is for FIRSTSPIN_REDIS_URL."""

    def __init__(self, nodes):
        self.nodes = nodes

    def primaries(self):
        return [node for node in self.nodes if node.is_primary]

    def replica_of(self, primary):
        [port] = primary.online_replicas
        return next(node for node in self.nodes if node.port == port)

    def fail_over(self, primary):
        """Kill a primary, and wait for its replica to take over. Returns that."""
        replica = self.replica_of(primary)
        primary.kill()
        eventually(lambda: replica.is_primary)
        return replica

    def crash(self):
        """Kill a primary, and start it again at once."""
        self.heal()
        (primary := random.choice(self.primaries())).kill()
        primary.start()

    def heal(self):
        """Start what was killed, and wait until every primary has its replica again."""
        for node in self.nodes:
            if not node.is_running:
                node.start()

        def is_whole():
            with suppress(redis.RedisError):
                return self.is_whole()

        eventually(is_whole)

    def is_whole(self):
        replicas = [len(primary.online_replicas) for primary in self.primaries()]
        return replicas == [1] * (len(self.nodes) // 2)


class RedisCluster(Replicated):
    def __init__(self, nodes):
        super().__init__(nodes)
        self.url = nodes[0].url

    def client(self, **options):
        node = next(node for node in self.nodes if node.is_running)
        return redis.RedisCluster(HOST, node.port, protocol=2, **options)

    def is_whole(self):
        def view(node):
            """Each range of slots, with the ports of its primary and its replica."""
            ranges = node.cluster("SLOTS")
            return sorted((first, last, [at[1] for at in nodes]) for first, last, *nodes in ranges)

        first, *others = map(view, self.nodes)
        return (
            super().is_whole()
            and all("cluster_state:ok" in node.cluster("INFO") for node in self.nodes)
            and all(len(ports) == 2 for *_, ports in first)
            and all(other == first for other in others)
        )

    def slot_of(self, key):
        return self.primaries()[0].cluster("KEYSLOT", key)

    def owner_of(self, slot):
        ranges = self.primaries()[0].cluster("SLOTS")
        [port] = [owner[1] for first, last, owner, *_ in ranges if first <= slot <= last]
        return next(node for node in self.nodes if node.port == port)

    def move_slot(self, slot, target=None):
        """To another primary, as `redis-cli --cluster reshard` does it."""
        with self.moving_slot(slot, target):
            pass

    @contextmanager
    def moving_slot(self, slot, target=None, keys_first=0):
        """Inside, the move has begun, and `keys_first` of the slot's keys have gone over."""
        source = self.owner_of(slot)
        others = [primary for primary in self.primaries() if primary is not source]
        target = target or others[slot % len(others)]
        target_id = target.cluster("MYID")

        def move_keys(count):
            with redis.Redis(HOST, source.port, protocol=2) as raw:  # a key need not be text
                keys = raw.execute_command("CLUSTER", "GETKEYSINSLOT", slot, count)
                return keys and raw.migrate(HOST, target.port, keys, 0, 60_000, replace=True)

        target.cluster("SETSLOT", slot, "IMPORTING", source.cluster("MYID"))
        source.cluster("SETSLOT", slot, "MIGRATING", target_id)
        move_keys(keys_first)
        try:
            yield
        finally:
            while move_keys(10):
                pass
            for primary in dict.fromkeys([target, source, *others]):
                primary.cluster("SETSLOT", slot, "NODE", target_id)

    def empty(self):
        """For the next test that shares it."""
        self.heal()
        for primary in self.primaries():
            primary.client.flushall()


class Sentinels(Replicated):
    NAME = "firstspin"

    def __init__(self, nodes, sentinels):
        super().__init__(nodes)
        self.sentinels = sentinels
        self.url = f"redis+sentinel://{','.join(each.address for each in sentinels)}/{self.NAME}"

    def client(self, **options):
        addresses = [(HOST, each.port) for each in self.sentinels]
        return redis.Sentinel(addresses).master_for(self.NAME, protocol=2, **options)

    def is_whole(self):
        def could_fail_over(sentinel):
            primary = sentinel.client.sentinel_master(self.NAME)
            replicas = sentinel.client.sentinel_slaves(self.NAME)
            return (
                (primary["flags"], primary["port"]) == ("master", self.primaries()[0].port)
                and primary["num-other-sentinels"] == len(self.sentinels) - 1
                and [(each["flags"], each["master-link-status"]) for each in replicas]
                == [("slave", "ok")]
            )

        return super().is_whole() and all(map(could_fail_over, self.sentinels))


@contextmanager
def redis_cluster(folder, binary=None, primaries=3, **options):
    """Each primary has a replica. `options` are lines of redis.conf, with `_` for `-`."""
    common = _data_options(options) | {
        "cluster-enabled": "yes",
        "cluster-node-timeout": SILENCE_MS,
        "cluster-replica-validity-factor": 0,
        "cluster-allow-replica-migration": "no",
    }
    binary = binary or server_binary()
    bus_ports = [free_port() for _ in range(2 * primaries)]
    with ExitStack() as stack:
        nodes = [
            stack.enter_context(Node(folder / f"node-{n}", binary, common | {"cluster-port": port}))
            for n, port in enumerate(bus_ports)
        ]
        for n, node in enumerate(nodes):
            node.cluster("SET-CONFIG-EPOCH", n + 1)
        for n, node in enumerate(nodes[:primaries]):
            node.cluster("ADDSLOTSRANGE", n * SLOTS // primaries, (n + 1) * SLOTS // primaries - 1)
        for n, node in enumerate(nodes):
            for other, bus_port in zip(nodes[:n], bus_ports, strict=False):
                node.cluster("MEET", HOST, other.port, bus_port)
        for primary, replica in zip(nodes[:primaries], nodes[primaries:], strict=True):
            _replicate(replica, primary.cluster("MYID"))
        running = RedisCluster(nodes)
        running.heal()
        yield running


@contextmanager
def redis_sentinels(folder, binary=None, **options):
    """A primary and its replica, watched by three Sentinels. `options` are as for a cluster."""
    binary, options, name = binary or server_binary(), _data_options(options), Sentinels.NAME
    with ExitStack() as stack:
        primary = stack.enter_context(Node(folder / "node-0", binary, options))
        following = options | {"replicaof": f"{HOST} {primary.port}"}
        replica = stack.enter_context(Node(folder / "node-1", binary, following))
        eventually(lambda: primary.online_replicas)  # a Sentinel asks again only after 10 s
        watching = {
            "sentinel monitor": f"{name} {HOST} {primary.port} 2",
            "sentinel down-after-milliseconds": f"{name} {SILENCE_MS}",
            "sentinel failover-timeout": f"{name} {3 * SILENCE_MS}",
        }
        sentinels = [
            stack.enter_context(Node(folder / f"sentinel-{n}", binary, watching, ["--sentinel"]))
            for n in range(3)
        ]
        running = Sentinels([primary, replica], sentinels)
        running.heal()
        yield running


def _data_options(options):
    return DATA_OPTIONS | {name.replace("_", "-"): value for name, value in options.items()}


def _replicate(replica, primary_id):
    eventually(lambda: primary_id in replica.cluster("NODES"))
    replica.cluster("REPLICATE", primary_id)
