"""A radio's own topic of plays."""

import json

import pytest
from aiokafka.admin import NewPartitions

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
    assert decode(play(ts=written)) == Played("ana", "Low", listened_at=read)


def test_without_a_mapping_fields_go_by_their_own_names():
    record = b'{"user": "ana", "artist": "Low", "track": "Words", "id": 7, "plays": 99}'
    assert decode(record, radio_fields=None) == Played("ana", "Low", track="Words", id=7)


def test_short_plays_and_other_events_are_passed_over():
    assert decode(play(heard=29.9)) is None
    assert decode(play(heard="30"))
    assert decode(play(heard=5), radio_min_seconds=5)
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
        await kafka.produce(topic, [play("live"), play("skipped", heard=3)])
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
