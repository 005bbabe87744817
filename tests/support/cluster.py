"""firstspin in cluster mode: `firstspin run` processes on a real broker, with their own Redis."""

import asyncio
import io
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import httpx
import numpy as np
import redis
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from firstspin.service import SERVICES
from firstspin_services.runner.embedded_redis import (
    PERSISTENCE,
    mend_aof,
    server_binary,
    socket_folder,
)
from tests.support import COMMAND, environment
from tests.support.kafka import new_prefix
from tests.support.ports import free_port
from tests.support.system import SETTINGS, System, eventually

# Each process takes seconds to start.
FEW_PROCESSES = (["gateway"], [name for name in SERVICES if name != "gateway"])
QUICK_KAFKA = {
    "FIRSTSPIN_KAFKA_PARTITIONS": 2,
    "FIRSTSPIN_KAFKA_SESSION_TIMEOUT": 4,
    "FIRSTSPIN_KAFKA_TIMEOUT": 20,  # patient enough for a busy machine
}


def noise(seed):
    """A picture like no other."""
    file = io.BytesIO()
    pixels = np.random.default_rng(seed).integers(256, size=(6, 6, 3), dtype=np.uint8)
    Image.fromarray(pixels).resize((96, 96), Image.Resampling.NEAREST).save(file, "PNG")
    return file.getvalue()


class Process:
    """A command that a test can kill and start again."""

    def __init__(self, command, env, log):
        self.command, self.env, self.log = [str(word) for word in command], env, log

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, env=self.env, stdout=log, stderr=log)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Its exit status after SIGTERM."""
        self.process.terminate()
        return self.process.wait(60)

    def wait_until_ready(self):
        def is_ready():
            assert self.process.poll() is None, self.log.read_text()[-3000:]
            return self.is_ready()

        eventually(is_ready, 240)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


class RedisProcess(Process):
    def __init__(self, folder, socket_path):
        folder.mkdir(parents=True)
        self.folder, self.url = folder, f"unix://{socket_path}"
        command = [server_binary(), "--port", 0, "--unixsocket", socket_path, "--dir", folder]
        super().__init__([*command, "--save", "", *PERSISTENCE], None, folder / "redis.log")

    def start(self):
        """Returns once it has loaded its data, which it may first have to have mended."""

        def has_loaded():
            if self.process.poll() is not None:
                assert mend_aof(self.folder), self.log.read_text()[-3000:]
                Process.start(self)
            return self.is_ready()

        super().start()
        eventually(has_loaded, 240)

    def client(self):
        return redis.Redis.from_url(self.url, protocol=2)

    def crash(self):
        self.kill()
        self.start()

    def is_ready(self):
        with suppress(redis.RedisError), redis.Redis.from_url(self.url) as client:
            return client.dbsize() >= 0


@contextmanager
def one_redis(folder):
    with socket_folder() as sockets, RedisProcess(folder, sockets / "redis") as server:
        yield server


class ServiceProcess(Process):
    def __init__(self, services, env, folder):
        port = free_port()
        self.services, self.url = services, f"http://127.0.0.1:{port}"
        log = folder / f"{'+'.join(services)}-{port}.log"
        super().__init__([*COMMAND, "run", *services, "--port", port], env, log)
        self._http = httpx.Client(base_url=self.url, trust_env=False, timeout=30)

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self._http.get("/readyz").is_success

    def metric(self, name):
        families = text_string_to_metric_families(self._http.get("/metrics").text)
        return sum(
            each.value for family in families for each in family.samples if each.name == name
        )

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Cluster(System):
    def __init__(self, folder, kafka, settings, groups, kind, servers, stack):
        self.folder, self.kafka, self._kind, self._stack = folder, kafka, kind, stack
        self.servers = stack.enter_context(servers(folder / "redis"))
        self.settings = {
            "FIRSTSPIN_KAFKA_BROKERS": kafka.address,
            "FIRSTSPIN_KAFKA_PREFIX": new_prefix(),
            "FIRSTSPIN_REDIS_URL": self.servers.url,
            "FIRSTSPIN_DATA": folder,
        } | (QUICK_KAFKA | SETTINGS | settings)
        self.prefix = self.settings["FIRSTSPIN_KAFKA_PREFIX"]
        self.processes = []
        for services in groups:
            self.run(*services)
        super().__init__(self.process_of("gateway").url, self.servers.url)
        stack.enter_context(self.http)

    def redis(self):
        return self.servers.client()

    def run(self, *services):
        """Start one more process, without waiting for it."""
        env = environment(**self.settings)
        process = self._stack.enter_context(self._kind(services, env, self.folder))
        self.processes.append(process)
        return process

    def process_of(self, service):
        return next(each for each in self.processes if service in each.services)

    def crash(self, name):
        """Kill the process of a service, or Redis, and start it again."""
        if name == "redis":
            self.servers.crash()
        else:
            self.process_of(name).kill()
            self.process_of(name).start()

    def wait_until_ready(self):
        for process in self.processes:
            process.wait_until_ready()

    def produce(self, topic, values, **options):
        asyncio.run(self.kafka.produce(self.prefix + topic, values, **options))

    def read(self, topic):
        return asyncio.run(self.kafka.read(self.prefix + topic))


@contextmanager
def cluster(
    folder, kafka, groups=FEW_PROCESSES, kind=ServiceProcess, servers=one_redis, **settings
):
    """A ready system, with a process for each group of services. Their logs are in `folder`.

    `servers` starts its Redis, and may also be one of the functions in redis_cluster.py.
    """
    with ExitStack() as stack:
        system = Cluster(folder, kafka, settings, groups, kind, servers, stack)
        system.wait_until_ready()
        yield system
