"""A radio's own topic of plays."""

import asyncio
import json

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import NewPartitions
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.record.memory_records import MemoryRecords

from firstspin.bus.kafka.radio import RadioFormat
from firstspin.errors import InputError
from firstspin.events import LISTENING_EVENTS, Played
from firstspin.settings.kafka import KafkaSettings
from tests.support.bus import open_lane, soon
from tests.support.kafka import new_prefix

FIELDS = "user=who.id, artist=song.by.0, track=song.title, listened_at=ts, seconds_played=heard"


def play(user="ana", **changes):
    record = {"type": "play", "who": {"id": user}, "song": {"by": ["Low"]}, "heard": 200}
    return json.dumps(record | changes).encode()


def decode(record, **settings):
    return RadioFormat(KafkaSettings(**{"radio_fields": FIELDS} | settings)).decode(record)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (1700000000, 1700000000),
        (1700000000250, 1700000000.25),
        ("1700000000250", 1700000000.25),
        (1.70000000025e12, 1700000000.25),
        ("2023-11-14T22:13:20Z", "2023-11-14T22:13:20Z"),
        (None, None),
    ],
)
def test_times_are_read_in_seconds_milliseconds_or_iso(written, read):
    assert decode(play(ts=written)) == Played("ana", "Low", listened_at=read, ms_played=200_000)


def test_without_a_mapping_fields_go_by_their_own_names():
    record = b'{"user": "ana", "artist": "Low", "track": "Words", "id": 7, "plays": 99}'
    assert decode(record, radio_fields=None) == Played("ana", "Low", track="Words", id=7)


@pytest.mark.parametrize(
    ("heard", "minimum", "skipped", "ms_played"),
    [
        (29.5, 30, True, 29_500),
        ("30", 30, None, 30_000),
        (5, 5, None, None),
        (59, 60, True, 59_000),
    ],
)
def test_a_play_under_the_minimum_is_a_skip(heard, minimum, skipped, ms_played):
    played = decode(play(heard=heard), radio_min_seconds=minimum)
    assert (played.skipped, played.ms_played) == (skipped, ms_played)


def test_skips_and_thumbs_are_told_by_a_field_or_by_a_filter():
    flagged = {"radio_fields": f"{FIELDS}, skipped=cut, thumb=vote"}
    assert decode(play(cut=1), **flagged).skipped
    assert not decode(play(cut="false"), **flagged).skipped
    assert decode(play(vote="down", heard=None), **flagged).thumb == "down"
    filters = {f"radio_{kind}_where": f"type={kind}" for kind in ("skip", "thumb_up", "thumb_down")}
    filters["radio_where"] = "type=play"
    assert decode(play(type="skip", heard=None), **filters).skipped
    assert decode(play(type="thumb_up", heard=None), **filters).thumb == "up"
    assert decode(play(type="thumb_down", heard=None), **filters).thumb == "down"
    assert decode(play(), **filters) == Played("ana", "Low", ms_played=200_000)


def test_other_events_are_passed_over():
    where = {"radio_where": "type=play, type=finish, live=true"}
    assert decode(play(type="finish", live=True), **where)
    assert decode(play(type="pause", live=True), **where) is None
    assert decode(b'{"type": "login"}', **where) is None


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (play(who="ana"), "no `who.id`"),
        (play(song={"by": []}), "no `song.by.0`"),
        (play(heard=None), "no `heard`"),
        (play(heard="long"), "Expected `float`"),
        (play(user={"name": "ana"}), "Expected `int | str`"),
        (play(ts=10**400), "out of range"),
        (b"[]", "Expected `object`"),
    ],
    ids=range(7),
)
def test_a_record_that_cannot_be_read_says_why(record, reason):
    with pytest.raises(ValueError, match=reason):
        decode(record)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"radio_fields": "user=a"}, "`user` and `artist`"),
        ({"radio_fields": "user=a,artist=b,album=c"}, "'album'"),
        ({"radio_fields": "user:a,artist:b"}, "a=b,c=d"),
        ({"radio_fields": "user=a,artist=b", "radio_min_seconds": 10}, "needs `seconds_played`"),
    ],
)
def test_a_mapping_that_cannot_work_is_refused(settings, reason):
    with pytest.raises(InputError, match=reason):
        RadioFormat(KafkaSettings(**settings))


@pytest.mark.kafka
async def test_starting_at_the_latest_skips_only_what_was_there_at_first(database, kafka):
    topic = new_prefix() + "plays"
    await kafka.create(topic)
    await kafka.produce(topic, [play("history")])
    settings = {"radio_topic": topic, "radio_fields": FIELDS, "radio_start": "latest"}
    async with open_lane(database, LISTENING_EVENTS, kafka, **settings) as lane:
        first = await lane.start()
        await kafka.produce(topic, [play("live"), b""])
        await lane.send("gateway")
        await first.has(2)
        await first.is_caught_up()
        await first.stop()
        assert sorted(first.users) == ["gateway", "live"]

        async with kafka.admin() as admin:
            await admin.create_partitions({topic: NewPartitions(2)})
        await soon(lambda: kafka.has_partitions(topic, 2))
        await kafka.produce(topic, [play("while down")], partition=0)
        await kafka.produce(topic, [play("new partition")], partition=1)
        second = await lane.start()
        await second.has(2)
        assert sorted(second.users) == ["new partition", "while down"]


@pytest.fixture
async def radio(database, kafka):
    """A lane that also reads `radio.plays`: a topic that is compacted all the time."""
    topic = new_prefix() + "plays"
    eager = {"segment.ms": "100", "delete.retention.ms": "1", "min.cleanable.dirty.ratio": "0"}
    await kafka.create(topic, config={"cleanup.policy": "compact"} | eager)
    settings = {"radio_topic": topic, "radio_fields": FIELDS}
    async with open_lane(database, LISTENING_EVENTS, kafka, **settings) as lane:
        lane.plays = topic
        yield lane


async def commit(producer, topic, key, value):
    async with producer.transaction():
        await producer.send_and_wait(topic, value, key.encode())


def transactional(kafka, name=None):
    return AIOKafkaProducer(bootstrap_servers=kafka.address, transactional_id=name or new_prefix())


async def has_an_empty_control_batch(producer, topic):
    await producer.partitions_for(topic)
    request = FetchRequest(0, 0, 10**6, 0, [(topic, [(0, 0, 10**6)])])
    response = await producer.client.send(producer.client.get_random_node(), request)
    records = MemoryRecords(response.topics[0][1][0][-1])
    return any(
        batch.is_control_batch and not list(batch) for batch in iter(records.next_batch, None)
    )


@pytest.mark.kafka
async def test_a_compacted_topic_of_transactions_is_read_to_its_end(radio, kafka):
    name = new_prefix()
    async with transactional(kafka, name) as crashed, transactional(kafka) as producer:
        await crashed.begin_transaction()
        await crashed.send_and_wait(radio.plays, play("aborted"), b"ana")
        async with transactional(kafka, name):  # its successor aborts what it left open
            pass

        async def is_compacted():
            await commit(producer, radio.plays, "ana", play("ana"))
            await asyncio.sleep(0.2)  # long enough for a segment to close
            return await has_an_empty_control_batch(producer, radio.plays)

        await soon(is_compacted)
        await commit(producer, radio.plays, "ben", play("ben"))
    reader = await radio.start(wait=False)
    await soon(lambda: "ben" in reader.users, 30)
    assert set(reader.users) == {"ana", "ben"}


@pytest.mark.kafka
async def test_transactions_do_not_each_cost_a_connection(radio, kafka, monkeypatch):
    reader, started, start = await radio.start(), [], AIOKafkaConsumer.start
    monkeypatch.setattr(AIOKafkaConsumer, "start", lambda it: started.append(it) or start(it))
    async with transactional(kafka) as producer:
        for number in range(15):
            await commit(producer, radio.plays, str(number), play(number))
            await reader.has(number + 1)
    assert reader.users == list(range(15))
    assert len(started) <= 2


@pytest.mark.kafka
async def test_a_tombstone_is_passed_over_and_a_schema_registry_frame_is_opened(radio, kafka):
    letters, reader = await asyncio.gather(radio.dead_letters(), radio.start())
    framed = b"\0" + (7).to_bytes(4) + play("framed")
    for key, value in enumerate([None, framed, b"{broken", play("bare")]):
        await kafka.produce(radio.plays, [value], key=bytes([key]))
    await soon(lambda: "bare" in reader.users and letters.events)
    assert reader.users == ["framed", "bare"]
    assert letters.events[0].place.startswith(f"{radio.plays}/0/2@")
