"""What every bus promises: Redis Streams, Kafka through faust, and Kafka through aiokafka."""

import asyncio

import pytest

from firstspin.errors import InputError, UnavailableError
from firstspin.events import AVATAR_UPLOADED, LISTENING_EVENTS
from firstspin.store.transport.topics import TopicStreams
from tests.support.bus import event, open_lane, soon

USERS = list(range(60))


@pytest.fixture(
    params=[
        "streams",
        pytest.param("faust", marks=pytest.mark.kafka),
        pytest.param("aiokafka", marks=pytest.mark.kafka),
    ]
)
async def lane(request, database):
    kafka = None if request.param == "streams" else request.getfixturevalue("kafka")
    topic = AVATAR_UPLOADED if request.param == "faust" else LISTENING_EVENTS
    async with open_lane(database, topic, kafka) as lane:
        yield lane


async def test_each_service_gets_one_keys_events_in_order_even_those_sent_before_it_started(lane):
    await lane.send(*USERS[:30], key=b"same")
    services = await asyncio.gather(lane.start("one"), lane.start("other"))
    await lane.send(*USERS[30:], key=b"same")

    for service in services:
        await service.is_caught_up()
        assert service.users == USERS
        assert len({each.place for batch in service.batches for each in batch.records}) == 60


async def test_a_restart_goes_on_from_the_stored_position(lane):
    first = await lane.start()
    await lane.send(*USERS[:30])
    await first.is_caught_up()
    await first.stop()

    await lane.send(*USERS[30:])
    second = await lane.start()
    await second.has(30)
    assert sorted(second.users) == USERS[30:]


async def test_replicas_share_the_events_and_one_takes_over_from_the_other(lane):
    one, other = await asyncio.gather(lane.start(), lane.start())
    await asyncio.gather(one.is_caught_up(), other.is_caught_up())
    await lane.send(*USERS[:30])
    await soon(lambda: len(one.users + other.users) >= 30)
    await asyncio.gather(one.is_caught_up(), other.is_caught_up())
    assert sorted(one.users + other.users) == USERS[:30]

    await max(one, other, key=lambda replica: len(replica.users)).stop()
    await lane.send(*USERS[30:])
    await soon(lambda: len(one.users + other.users) >= 60)
    assert sorted(one.users + other.users) == USERS


async def test_a_broadcast_reaches_every_replica_that_is_running(lane):
    await lane.send("too early")
    replicas = await asyncio.gather(lane.start(broadcast=True), lane.start(broadcast=True))
    await lane.send(*USERS)
    for replica in replicas:
        await replica.has(60)
        assert sorted(replica.users) == USERS


async def test_a_batch_is_handled_again_if_its_position_is_refused(lane, database):
    """After a full disk and a crash, Redis has lost what the handler wrote the first time."""
    refusals = [0, 1]

    async def refuse_the_next_writes_once(_):
        await database.command("CONFIG SET", "min-replicas-to-write", refusals.pop())

    reader = await lane.start(before=refuse_the_next_writes_once)
    await reader.is_caught_up()
    await lane.send(1)
    await reader.has(2)
    assert reader.users == [1, 1]


async def test_a_passing_fault_is_retried_and_a_lasting_one_buries_only_its_own_event(lane):
    faults = [UnavailableError(), ConnectionError()]

    async def fail(batch):
        users = [each.user for each in batch.events]
        if faults:
            raise faults.pop()
        if "refused" in users:
            raise InputError("No such listener.")
        if "bug" in users:
            raise KeyError("oops")

    letters, reader = await asyncio.gather(lane.dead_letters(), lane.start(before=fail))
    undecodable = [b"\xff\x00", b"", b'{"artist": "Low"}', b'{"user": "a", "artist": "b", "v": 2}']
    values = [event(1), event("refused"), *undecodable, event(2), event("bug"), event(3)]
    await lane.bus.send(lane.topic, [(b"same", value) for value in values])

    await asyncio.gather(reader.has(3), letters.has(6))
    assert reader.users == [1, 2, 3]
    reasons = {letter.record: letter.reason for letter in letters.events}
    assert reasons[event("refused").decode()] == "No such listener."
    assert reasons[event("bug").decode()] == "KeyError: 'oops'"
    assert "missing required field `user`" in reasons['{"artist": "Low"}']
    assert "malformed" in reasons["\\xff\x00"]
    assert {(each.topic, each.service) for each in letters.events} == {(lane.topic.name, "reader")}


async def test_a_halved_batch_is_handled_again_whole_after_a_passing_fault(lane):
    """The fault may be a full disk, on which what came before it was never written."""
    faults = [UnavailableError()]

    async def fail(batch):
        users = [each.user for each in batch.events]
        if "refused" in users:
            raise InputError("No such listener.")
        if users == [2] and faults:
            raise faults.pop()

    await lane.bus.send(lane.topic, [(b"same", event(user)) for user in (1, "refused", 2)])
    letters = await lane.dead_letters()
    reader = await lane.start(before=fail)
    await asyncio.gather(reader.has(3), letters.has(1))
    assert (reader.users, len(letters.events)) == ([1, 1, 2], 1)


async def test_a_batch_that_was_cut_short_comes_again(lane):
    entered = asyncio.Event()

    async def hang(batch):
        entered.set()
        await asyncio.Future()

    await lane.send(*USERS)
    stuck = await lane.start(before=hang, wait=False)
    await entered.wait()
    await stuck.stop()

    healthy = await lane.start()
    await healthy.has(60)
    assert sorted(healthy.users) == USERS


async def test_an_event_that_the_store_committed_arrives(lane):
    streams = TopicStreams(lane.database)
    await streams.append(lane.topic.name, [(b"same", event("while down"))], confirm=False)
    reader = await lane.start("listening", gives=[lane.topic])
    await streams.append(lane.topic.name, [(b"same", event("while up"))], confirm=False)

    await reader.has(2)
    assert reader.users == ["while down", "while up"]
    await soon(lambda: backlog_is_empty(lane))


async def test_the_backlog_is_what_waits_to_be_counted(lane):
    await lane.bus.send(LISTENING_EVENTS, [(b"%d" % n, event("x" * 10_000)) for n in range(10)])
    assert 100_000 <= await lane.bus.backlog_bytes() < 200_000
    await lane.start("listening", topic=LISTENING_EVENTS)
    await soon(lambda: backlog_is_empty(lane))


async def backlog_is_empty(lane):
    return await lane.bus.backlog_bytes() == 0
