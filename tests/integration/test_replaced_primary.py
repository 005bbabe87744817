"""The store's connection, when a primary has been replaced and does not know it yet."""

import asyncio
from contextlib import suppress

import pytest

from firstspin.retry import PASSING_FAULTS
from firstspin.settings import Settings
from firstspin.store import connect, keys
from firstspin.store.transactions import Transaction
from firstspin.store.transport.mailbox import Mailbox
from firstspin_services.runner.host import running
from tests.support.bus import soon
from tests.support.redis_cluster import redis_cluster, redis_sentinels
from tests.support.system import eventually

KEY = keys.PROBE.key_in(keys.BUCKETS[0], "answered")


@pytest.mark.parametrize("start", [redis_cluster, redis_sentinels])
async def test_a_primary_that_wakes_up_replaced_answers_no_write(start, tmp_path):
    """It has an AOF and no replica, as has a primary that may go on alone."""
    answered = set()

    async def write():
        with suppress(*PASSING_FAULTS):
            await database.commit(Transaction(("SADD", KEY, len(answered))))
            answered.add(len(answered))
        return len(answered) > 20

    with start(tmp_path) as servers:
        async with connect(Settings(redis_url=servers.url)) as database:
            await asyncio.gather(*(database.probe() for _ in range(5)))  # some idle connections
            primary = servers.primaries()[0]
            replica = servers.replica_of(primary)
            with primary.frozen():  # this process stands still too, and so sees nothing fail
                eventually(lambda: replica.is_primary)
            await soon(write)
        assert set(map(int, replica.client.smembers(KEY))) >= answered


async def test_a_mailbox_that_subscribes_at_a_frozen_primary_moves_on(tmp_path):
    with redis_cluster(tmp_path) as servers:
        async with connect(Settings(redis_url=servers.url)) as database:
            with servers.owner_of(servers.slot_of(keys.COMMUNITY)).frozen():
                # These take the idle connections, so the mailbox has to open a new one.
                reads = [database.command("HLEN", keys.META.key()) for _ in range(6)]
                stalled = asyncio.gather(*reads, return_exceptions=True)
                async with running([(mailbox := Mailbox(database)).run]):
                    await soon(mailbox.listening.is_set)
                await stalled
