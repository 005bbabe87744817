"""Real Apache Kafka brokers on loopback, from the jars that infra/kafka/pom.xml resolves."""

import asyncio
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager
from secrets import token_hex

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from tests.support import ROOT, require
from tests.support.ports import free_port
from tests.support.system import eventually

POM = ROOT / "infra" / "kafka" / "pom.xml"
USER, PASSWORD = "radio", "test-password"
SMALL_JVM = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]


def classpath():
    require(shutil.which("java") and shutil.which("mvn"), "a Kafka broker needs Java 17 and Maven")
    listing = POM.parent / "target" / "classpath.txt"
    if not listing.exists() or listing.stat().st_mtime < POM.stat().st_mtime:
        command = ["mvn", "-B", "-q", "-f", POM, "dependency:build-classpath"]
        maven = subprocess.run(
            [*command, f"-Dmdep.outputFile={listing}"], capture_output=True, text=True
        )
        require(maven.returncode == 0, f"Maven did not resolve Kafka: {maven.stdout[-500:]}")
        listing.touch()
    return listing.read_text()


def java(*arguments):
    return ["java", *SMALL_JVM, "-cp", classpath(), *arguments]


def format_storage(folder, properties):
    """Kafka checks the properties as it does so. Returns their file."""
    config = folder / "server.properties"
    config.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    scram = f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"
    options = ["-t", "Zmlyc3RzcGluLXRlc3RzIQ", "-c", config, "-S", scram]
    command = java("kafka.tools.StorageTool", "format", *options)
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return config


def new_prefix():
    return f"t{token_hex(4)}."


class Client:
    """What a test does on the brokers at `address`."""

    @asynccontextmanager
    async def admin(self):
        client = AIOKafkaAdminClient(bootstrap_servers=self.address)
        await client.start()
        try:
            yield client
        finally:
            await client.close()

    async def create(self, topic, partitions=1, config=None):
        new = NewTopic(topic, partitions, 1, topic_configs=config)
        async with self.admin() as admin:
            # The name of a topic that is being deleted is taken for a moment longer.
            while (await admin.create_topics([new])).topic_errors[0][1]:
                await asyncio.sleep(0.05)

    async def has_partitions(self, topic, count):
        async with self.admin() as admin:
            return len((await admin.describe_topics([topic]))[0]["partitions"]) == count

    async def read(self, topic):
        """Every value that a topic holds."""
        options = {"bootstrap_servers": self.address, "auto_offset_reset": "earliest"}
        values = []
        async with AIOKafkaConsumer(topic, **options) as reader:
            for partition, end in (await reader.end_offsets(list(reader.assignment()))).items():
                while await reader.position(partition) < end:
                    fetched = await reader.getmany(partition, timeout_ms=1000)
                    values += [record.value for record in fetched.get(partition, ())]
        return values

    async def produce(self, topic, values, **options):
        """As an outside producer: with no key, so records go to any partition."""
        async with AIOKafkaProducer(bootstrap_servers=self.address, acks="all") as producer:
            await asyncio.gather(*[await producer.send(topic, each, **options) for each in values])


class Broker(Client):
    """`address` is open. `sasl_address` needs TLS and a password, `tls_address` a certificate."""

    def __init__(self, folder, number, controllers):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._number, self._controllers = folder, number, controllers
        self.certificate, self.key = folder / "certificate.pem", folder / "key.pem"
        self.address, self.sasl_address, self.tls_address = (_new_address() for _ in range(3))
        self._log = folder / "kafka.log"
        self._make_certificate()
        self._config = format_storage(folder, self._properties())

    def start(self):
        self.launch()
        self.wait_until_started()

    def launch(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                java("kafka.Kafka", self._config), stdout=log, stderr=log
            )

    def wait_until_started(self):
        def has_started():
            assert self.process.poll() is None, self._log.read_text()[-3000:]
            return "Kafka Server started" in self._log.read_text()

        eventually(has_started, 180)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _make_certificate(self):
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=broker"]
        files = ["-keyout", self.key, "-out", self.certificate]
        name = ["-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(["openssl", *request, *name, *files], check=True, capture_output=True)
        (self.folder / "both.pem").write_text(self.key.read_text() + self.certificate.read_text())

    def _properties(self):
        clients = f"OPEN://{self.address},SASL://{self.sasl_address},TLS://{self.tls_address}"
        login = "org.apache.kafka.common.security.{} required{};".format
        copies = len(self._controllers)
        voters = ",".join(f"{n}@{address}" for n, address in self._controllers.items())
        return {
            "process.roles": "broker,controller",
            "node.id": self._number,
            "log.dirs": self.folder / "logs",
            "listeners": f"{clients},CONTROLLER://{self._controllers[self._number]}",
            "advertised.listeners": clients,
            "listener.security.protocol.map": (
                "OPEN:PLAINTEXT,SASL:SASL_SSL,TLS:SSL,CONTROLLER:PLAINTEXT"
            ),
            "inter.broker.listener.name": "OPEN",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": voters,
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": copies,
            "transaction.state.log.replication.factor": copies,
            "transaction.state.log.min.isr": 1,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.folder / "both.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificate,
            "listener.name.tls.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "listener.name.sasl.plain.sasl.jaas.config": login(
                "plain.PlainLoginModule", f' user_{USER}="{PASSWORD}"'
            ),
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": login(
                "scram.ScramLoginModule", ""
            ),
            # The rest makes it small, and quick to start, to rebalance and to come back.
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4000,
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 2_000_000,
            "log.index.size.max.bytes": 100_000,
            "num.network.threads": 1,
            "num.io.threads": 2,
        }


class Brokers(Client):
    """One Kafka cluster. Each broker is also a controller, so a majority must be running."""

    def __init__(self, members):
        self.members = members
        self.address = ",".join(each.address for each in members)

    async def are_in_sync(self):
        async with self.admin() as admin:
            topics = await admin.describe_topics()
        partitions = [partition for topic in topics for partition in topic["partitions"]]
        return all(len(each["isr"]) == len(each["replicas"]) for each in partitions)


@contextmanager
def brokers(folder, count=3):
    controllers = {number: _new_address() for number in range(1, count + 1)}
    classpath()  # resolved once, before the threads ask for it
    with ExitStack() as stack, ThreadPoolExecutor() as threads:
        members = [*threads.map(lambda n: Broker(folder / str(n), n, controllers), controllers)]
        for member in members:
            member.launch()
            stack.callback(member.kill)
        for member in members:
            member.wait_until_started()
        yield Brokers(members)


@contextmanager
def broker(folder):
    with brokers(folder, 1) as running:
        yield running.members[0]


def _new_address():
    return f"127.0.0.1:{free_port()}"
