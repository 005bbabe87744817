"""Each way in which Kafka, faust or a backup would lose or repeat events, left to themselves."""

import asyncio

import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import NewPartitions, RecordsToDelete

from firstspin.bus.kafka.feed import Feed
from firstspin.events import AVATAR_UPLOADED, LISTENING_EVENTS
from firstspin.store import keys
from tests.support.bus import event, open_lane, soon

pytestmark = pytest.mark.kafka

on_both_readers = pytest.mark.parametrize(
    "topic", [AVATAR_UPLOADED, LISTENING_EVENTS], ids=["faust", "aiokafka"]
)


@pytest.fixture
def topic():
    return AVATAR_UPLOADED


@pytest.fixture
async def lane(database, topic, kafka):
    async with open_lane(database, topic, kafka, partitions=1) as lane:
        yield lane


async def test_an_exception_that_restarts_the_agent_loses_nothing(lane, monkeypatch):
    """faust would acknowledge the event, or the whole batch, and go on with the next."""
    reader = await lane.start()
    take, faults = Feed.take, [RuntimeError("outside any handler")]

    async def take_or_fail(*arguments):
        if faults:
            raise faults.pop()
        await take(*arguments)

    monkeypatch.setattr(Feed, "take", take_or_fail)
    await lane.send(1, 2)
    await soon(lambda: not faults)
    await lane.send(3)
    await reader.has(3)
    assert reader.users == [1, 2, 3]


async def test_a_slow_event_is_not_overtaken_and_what_waits_behind_it_comes_in_few_batches(lane):
    """With concurrency, faust commits past an event that is still being handled."""
    entered, release = asyncio.Event(), asyncio.Event()

    async def hold_the_first(batch):
        if not entered.is_set():
            entered.set()
            await release.wait()

    reader = await lane.start(before=hold_the_first)
    await lane.send(0)
    await entered.wait()
    for user in range(1, 50):
        await lane.send(user)
    await soon(lambda: reader.consumer.lag == 50)
    assert reader.users == []

    release.set()
    await reader.has(50)
    assert reader.users == list(range(50))
    assert len(reader.batches) <= 6


async def test_a_rebalance_loses_nothing_of_what_was_fetched(lane):
    """faust empties its queues, and would go back only as far as its own commit."""
    entered, release = asyncio.Event(), asyncio.Event()

    async def hold(batch):
        entered.set()
        await release.wait()

    one = await lane.start(before=hold)
    await lane.send(0)
    await entered.wait()
    for user in range(1, 10):
        await lane.send(user)
    other = await lane.start()
    release.set()
    await soon(lambda: set(one.users + other.users) == set(range(10)))


@on_both_readers
async def test_a_replica_without_a_partition_is_ready_to_take_over(lane):
    replicas = await asyncio.gather(lane.start(), lane.start())
    await lane.send(1)
    await soon(lambda: any(each.users for each in replicas))
    await asyncio.gather(*(each.is_caught_up() for each in replicas))
    idle, busy = sorted(replicas, key=lambda each: each.users)
    await busy.stop()
    await lane.send(2)
    await soon(lambda: idle.users == [2])


@on_both_readers
async def test_a_restored_redis_is_given_again_what_came_after_the_backup(lane):
    command, positions = lane.database.command, keys.POSITIONS.key()
    reader = await lane.start()
    await lane.send(1)
    await reader.has(1)
    await reader.is_caught_up()
    backup = await command("DUMP", positions)
    await lane.send(2, 3)
    await reader.has(3)
    await reader.is_caught_up()

    await command("RESTORE", positions, 0, backup, "REPLACE")
    await reader.has(5)  # though nothing is sent
    await reader.is_caught_up()
    await command("RESTORE", positions, 0, backup, "REPLACE")
    await lane.send(4)
    await reader.has(8)
    await reader.is_caught_up()
    await command("FLUSHALL")
    await reader.has(12)
    assert reader.users == [1, 2, 3, 2, 3, 2, 3, 4, 1, 2, 3, 4]


@on_both_readers
async def test_a_topic_that_is_made_anew_is_read_from_its_start(lane):
    async def make_anew(users):
        async with lane.kafka.admin() as admin:
            await admin.delete_topics([lane.name])
        await lane.kafka.create(lane.name)
        await lane.kafka.produce(lane.name, map(event, users))

    letters, reader = await asyncio.gather(lane.dead_letters(), lane.start())
    await lane.send(1, 2, 3)
    await reader.has(3)
    await reader.is_caught_up()
    await make_anew([4, 5])  # ends before the old position
    await reader.has(5)
    assert reader.users == [1, 2, 3, 4, 5]

    await reader.is_caught_up()
    await reader.stop()
    await make_anew([6, 7, 8])  # goes on past it
    restarted = await lane.start()
    await asyncio.gather(restarted.has(3), letters.has(2))
    assert restarted.users == [6, 7, 8]
    assert all("made anew" in letter.reason for letter in letters.events)
    batches = reader.batches + restarted.batches
    assert len({record.place for batch in batches for record in batch.records}) == 8


@on_both_readers
async def test_records_that_expired_unread_are_reported(lane):
    letters, reader = await asyncio.gather(lane.dead_letters(), lane.start())
    await reader.stop()
    await lane.send(0, 1, 2, 3, 4)
    async with lane.kafka.admin() as admin:
        await admin.delete_records({TopicPartition(lane.name, 0): RecordsToDelete(3)})

    restarted = await lane.start()
    await asyncio.gather(restarted.has(2), letters.has(1))
    assert restarted.users == [3, 4]
    assert letters.events[0].reason == "Kafka deleted offsets 0 to 2 before they were read."


@on_both_readers
async def test_aborted_transactions_are_left_out_and_their_gaps_block_nothing(lane):
    reader = await lane.start()
    options = {"bootstrap_servers": lane.kafka.address, "transactional_id": lane.name}
    async with AIOKafkaProducer(**options) as producer:
        for user in (1, "aborted", 2, 3, "aborted"):
            await producer.begin_transaction()
            await producer.send_and_wait(lane.name, event(user))
            await (
                producer.abort_transaction if user == "aborted" else producer.commit_transaction
            )()

    await reader.has(3)
    await reader.is_caught_up()
    assert reader.users == [1, 2, 3]


async def test_a_record_without_a_value_is_a_dead_letter(lane):
    letters, reader = await asyncio.gather(lane.dead_letters(), lane.start())
    await lane.kafka.produce(lane.name, [None, event(1)], key=b"same")
    await asyncio.gather(reader.has(1), letters.has(1))
    assert letters.events[0].place.startswith(f"{lane.name}/0/0@")


async def test_a_partition_that_is_added_is_read_whole(lane):
    reader = await lane.start()
    async with lane.kafka.admin() as admin:
        await admin.create_partitions({lane.name: NewPartitions(2)})
    await soon(lambda: lane.kafka.has_partitions(lane.name, 2))
    await lane.kafka.produce(lane.name, [event(1), event(2)], partition=1)
    await reader.has(2)
    assert reader.users == [1, 2]
