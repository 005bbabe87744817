"""Real TLS and SASL handshakes, a broker that does not answer, and `firstspin topics`."""

import asyncio
import json
import signal

import pytest
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from firstspin.bus.kafka import kafka_bus
from firstspin.errors import InputError, TooLargeError, UnavailableError
from firstspin.events import AVATAR_UPLOADED, LISTENING_EVENTS, TOPICS
from firstspin.settings.kafka import KafkaSettings
from tests.support import firstspin
from tests.support.bus import on, open_lane
from tests.support.kafka import PASSWORD, USER, new_prefix
from tests.support.ports import free_port

pytestmark = pytest.mark.kafka


def secured(kafka, way):
    """An address, and the settings that open it."""
    if way == "certificate":
        files = {"cert_file": kafka.certificate, "key_file": kafka.key}
        return kafka.tls_address, {"ca_file": kafka.certificate, **files}
    login = {"username": USER, "password": PASSWORD, "sasl_mechanism": way}
    return kafka.sasl_address, {"ca_file": kafka.certificate, **login}


async def refusal(database, address, **settings):
    with pytest.raises((InputError, UnavailableError)) as raised:
        async with kafka_bus(on(address, database), KafkaSettings(timeout=20, **settings)):
            pass
    return str(raised.value)


@pytest.mark.parametrize("way", ["PLAIN", "SCRAM-SHA-512", "certificate"])
async def test_every_kind_of_client_connects_securely(database, kafka, way):
    address, settings = secured(kafka, way)
    async with open_lane(database, AVATAR_UPLOADED, kafka, address, **settings) as lane:
        readers = await asyncio.gather(lane.start(), lane.start(broadcast=True))
        await lane.send("ana")
        for reader in readers:
            await reader.has(1)
            assert reader.users == ["ana"]


async def test_a_refused_connection_names_its_cause(database, kafka):
    address, settings = secured(kafka, "SCRAM-SHA-512")
    wrong = await refusal(database, address, **settings | {"password": "not-the-password"})
    assert "Authentication failed" in wrong
    assert "not-the-password" not in wrong
    unknown = await refusal(database, address, **settings | {"ca_file": None, "tls": True})
    assert "certificate verify failed" in unknown
    assert "Cannot connect" in await refusal(database, kafka.tls_address, ca_file=kafka.certificate)
    assert "Cannot connect" in await refusal(database, f"127.0.0.1:{free_port()}")

    assert "Set both" in await refusal(database, address, username=USER)
    assert "not unencrypted PEM" in await refusal(database, address, ca_file=__file__)
    assert "host:port" in await refusal(database, "127.0.0.1:kafka")


async def test_topics_that_would_be_missed_or_mixed_up_are_refused(database, kafka):
    def start(**settings):
        return refusal(database, kafka.address, prefix=new_prefix(), **settings)

    assert "firstspin topics --create" in await start(create_topics=False)
    assert "which does not exist" in await start(radio_topic="no-such-plays")
    assert "only 1 broker" in await start(replication=3)
    clash = await refusal(database, kafka.address, radio_topic="listening-events")
    assert "FIRSTSPIN_KAFKA_PREFIX" in clash


async def test_without_an_answer_a_send_fails_and_readers_can_stop(database, kafka):
    async with open_lane(database, LISTENING_EVENTS, kafka, timeout=3) as lane:
        readers = await asyncio.gather(lane.start(), lane.start(topic=AVATAR_UPLOADED))
        kafka.process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(UnavailableError):
                await lane.send("ana")
            assert all(each.consumer.seconds_without_progress > 2 for each in readers)
            await asyncio.gather(*(reader.stop() for reader in readers))
        finally:
            kafka.process.send_signal(signal.SIGCONT)


async def test_a_record_past_the_brokers_limit_is_refused_for_good(database, kafka):
    async with open_lane(database, LISTENING_EVENTS, kafka) as lane:
        with pytest.raises(TooLargeError):
            await lane.send("x" * 2_000_000, key=b"ana")


async def test_the_command_creates_topics_that_forget_in_time(kafka):
    env = {
        "FIRSTSPIN_KAFKA_BROKERS": kafka.address,
        "FIRSTSPIN_KAFKA_PREFIX": (prefix := new_prefix()),
        "FIRSTSPIN_KAFKA_PARTITIONS": 3,
        "FIRSTSPIN_KAFKA_RETENTION_DAYS": 2,
        "FIRSTSPIN_KAFKA_TIMEOUT": 20,
    }
    before = firstspin("topics", env=env, check=False)
    assert (before.returncode, before.stdout.count("missing")) == (1, len(TOPICS))

    assert json.loads(firstspin("topics", "--create", "--json", env=env).stdout) == [
        {"topic": prefix + topic.name, "state": "created", "partitions": 3, "records": 0}
        for topic in TOPICS
    ]
    async with kafka.admin() as admin:
        resource = ConfigResource(ConfigResourceType.TOPIC, prefix + "listening-events")
        (response,) = await admin.describe_configs([resource])
    config = {name: value for name, value, *_ in response.resources[0][4]}
    assert (config["retention.ms"], config["segment.ms"]) == ("172800000", "86400000")
