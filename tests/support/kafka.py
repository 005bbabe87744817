"""A real Apache Kafka broker on loopback, from the jars that infra/kafka/pom.xml resolves."""

import asyncio
import shutil
import subprocess
from contextlib import asynccontextmanager, contextmanager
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


class Broker:
    """`address` is open. `sasl_address` needs TLS and a password, `tls_address` a certificate."""

    def __init__(self, folder):
        self.folder = folder
        self.certificate, self.key = folder / "certificate.pem", folder / "key.pem"
        self.address, self.sasl_address, self.tls_address, self._controller = (
            f"127.0.0.1:{free_port()}" for _ in range(4)
        )
        self._log = folder / "kafka.log"
        self._make_certificate()
        self._config = format_storage(folder, self._properties())

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                java("kafka.Kafka", self._config), stdout=log, stderr=log
            )

        def has_started():
            assert self.process.poll() is None, self._log.read_text()[-3000:]
            return "Kafka Server started" in self._log.read_text()

        eventually(has_started, 180)

    def kill(self):
        self.process.kill()
        self.process.wait()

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

    def _make_certificate(self):
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=broker"]
        files = ["-keyout", self.key, "-out", self.certificate]
        name = ["-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(["openssl", *request, *name, *files], check=True, capture_output=True)
        (self.folder / "both.pem").write_text(self.key.read_text() + self.certificate.read_text())

    def _properties(self):
        clients = f"OPEN://{self.address},SASL://{self.sasl_address},TLS://{self.tls_address}"
        login = "org.apache.kafka.common.security.{} required{};".format
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": self.folder / "logs",
            "listeners": f"{clients},CONTROLLER://{self._controller}",
            "advertised.listeners": clients,
            "listener.security.protocol.map": (
                "OPEN:PLAINTEXT,SASL:SASL_SSL,TLS:SSL,CONTROLLER:PLAINTEXT"
            ),
            "inter.broker.listener.name": "OPEN",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self._controller}",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.replication.factor": 1,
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


@contextmanager
def broker(folder):
    running = Broker(folder)
    try:
        running.start()
        yield running
    finally:
        running.kill()
