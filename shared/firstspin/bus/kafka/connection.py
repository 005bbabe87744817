"""How every Kafka client here connects, and fails."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import KafkaError
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

from firstspin.errors import InputError, UnavailableError
from firstspin.settings import Settings
from firstspin.settings.kafka import KafkaSettings

FETCH_BYTES = 2_000_000  # of each partition, at a time
STOP_SECONDS = 2


class Connection:
    def __init__(self, general: Settings, settings: KafkaSettings) -> None:
        if not (brokers := general.kafka_brokers):
            raise InputError("FIRSTSPIN_KAFKA_BROKERS is not set.")
        if general.log_level != "debug":
            # It logs every retry, ten times a second. A fault that lasts is logged here, once.
            logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
        self.settings = settings
        self._brokers = [broker.strip() for broker in brokers.split(",") if broker.strip()]
        self._security = _security(settings)

    def options(self, **others: object) -> dict[str, Any]:
        """The arguments of any aiokafka client."""
        return {
            "bootstrap_servers": self._brokers,
            "client_id": "firstspin",
            "request_timeout_ms": round(self.settings.timeout * 1000),
            "metadata_max_age_ms": 10_000,  # how soon a new partition is noticed
            **self._security,
            **others,
        }

    def reader(self, group: str | None = None, **others: object) -> AIOKafkaConsumer:
        """A consumer that commits nothing, and starts at the end unless it is told to seek."""
        if group:
            session_ms = round(self.settings.session_timeout * 1000)
            others |= {
                "group_id": group,
                "session_timeout_ms": session_ms,
                "heartbeat_interval_ms": min(1000, session_ms // 3),
                "request_timeout_ms": session_ms + round(self.settings.timeout * 1000),
            }
        return _Reader(
            enable_auto_commit=False,
            isolation_level="read_committed",
            max_partition_fetch_bytes=FETCH_BYTES,
            **self.options(**others),
        )

    @asynccontextmanager
    async def request(self) -> AsyncIterator[None]:
        """Raises UnavailableError if the block takes too long, or if Kafka reports an error."""
        try:
            async with asyncio.timeout(self.settings.timeout):
                yield
        except TimeoutError:
            raise UnavailableError("Kafka did not answer in time.") from None
        except KafkaError as error:
            raise UnavailableError(f"Kafka is not available: {error}") from None

    @asynccontextmanager
    async def started(self, client: Any) -> AsyncIterator[None]:
        try:
            async with self.request():
                await client.start()
            yield
        finally:
            await stop(client)

    async def check(self) -> None:
        """If no broker can be reached, raise an error that says why.

        aiokafka's clients only log the cause, so this uses its undocumented `create_conn`.
        """
        try:
            hosts = collect_hosts(self._brokers, randomize=False)
        except ValueError:
            hosts = []
        if not hosts or not all(0 < port < 2**16 for _, port, _ in hosts):
            raise InputError("FIRSTSPIN_KAFKA_BROKERS is not valid: use host:port,host:port.")
        for host, port, _ in hosts:
            try:
                async with asyncio.timeout(self.settings.timeout):
                    (await create_conn(host, port, **self._security)).close()
                return
            except (OSError, KafkaError) as error:
                cause = f"{host}:{port}: {str(error).rstrip('.') or 'no answer in time'}"
        raise UnavailableError(f"Cannot connect to Kafka at {cause}.")


async def stop(client: Any) -> None:
    """Close a client, without waiting for a broker that is gone."""
    # In a task, because aiokafka lets the cancellation of its own tasks escape from here.
    stopping = asyncio.create_task(client.stop())
    await asyncio.wait([stopping], timeout=STOP_SECONDS)
    stopping.cancel()
    await asyncio.gather(stopping, return_exceptions=True)


class _Reader(AIOKafkaConsumer):  # type: ignore[misc]
    async def start(self) -> None:
        await super().start()
        # If records sit unread for 0.1 s, aiokafka starts a long poll without their partition,
        # whose next records must then wait for it to time out. No public option sets that time.
        self._fetcher._prefetch_backoff = 60

    async def stop(self) -> None:
        try:
            await asyncio.sleep(0)  # its tasks must have begun before they can end cleanly
            await super().stop()
        finally:
            # If `stop` is cancelled, it leaves its connections open. Nothing public closes them.
            await self._client.close()


def _contains_abort_marker(_: PartitionRecords, batch: Iterator[Any]) -> bool:
    marker = next(batch, None)
    return marker is not None and bool(ControlRecord.parse(marker.key) == ABORT_MARKER)


# Compaction leaves the batch that ended a transaction in place, but empty. aiokafka 0.14 raises an
# error there, and never gets past it. It has no public way to change that.
PartitionRecords._contains_abort_marker = _contains_abort_marker


def _security(settings: KafkaSettings) -> dict[str, Any]:
    options: dict[str, Any] = {"security_protocol": "PLAINTEXT"}
    if settings.tls or settings.ca_file or settings.cert_file or settings.key_file:
        options = {"security_protocol": "SSL", "ssl_context": _tls(settings)}
    if not (settings.username or settings.password):
        return options
    if not (settings.username and settings.password):
        raise InputError("Set both FIRSTSPIN_KAFKA_USERNAME and FIRSTSPIN_KAFKA_PASSWORD.")
    return options | {
        "security_protocol": f"SASL_{options['security_protocol']}",
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.username,
        "sasl_plain_password": settings.password.get_secret_value(),
    }


def _tls(settings: KafkaSettings) -> ssl.SSLContext:
    if settings.key_file and not settings.cert_file:
        raise InputError("FIRSTSPIN_KAFKA_KEY_FILE needs FIRSTSPIN_KAFKA_CERT_FILE.")
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except ssl.SSLError as error:
        raise InputError(f"A Kafka certificate or key is not unencrypted PEM: {error}.") from None
    return context
