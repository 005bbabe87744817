import asyncio
import os
import signal
import time

import pytest
from redis.asyncio import Redis

from firstspin.errors import UnavailableError
from firstspin.settings import Settings
from firstspin.store import aof, connect, keys
from firstspin.store.aof import AppendOnlyFiles, note_erasure
from firstspin.store.transactions import Transaction
from firstspin_services.runner.embedded_redis import PERSISTENCE, redis_server
from tests.support.processes import family

MULTI = b"*1\r\n$5\r\nMULTI\r\n"
INCR = b"*2\r\n$4\r\nINCR\r\n$5\r\nplays\r\n"
TWO_WRITES = "redis.call('SET', 'mark', 1) return redis.call('INCR', 'plays')"


@pytest.fixture(params=["from the path", "bundled"], autouse=True)
def server(request, monkeypatch):
    if request.param == "bundled":
        monkeypatch.setattr("shutil.which", lambda _: None)


async def start_and_count_a_play(folder):
    async with redis_server(folder, PERSISTENCE) as url, Redis.from_url(url) as redis:
        return await redis.eval(TWO_WRITES, 0)


def append_to_aof(folder, data):
    [file] = folder.glob("appendonlydir/*.incr.aof")
    file.write_bytes(file.read_bytes() + data)
    return file


@pytest.mark.parametrize(
    "torn",
    [
        MULTI + INCR + INCR[:15],
        MULTI + INCR,
        INCR[:15],
        bytes(99_000),
        MULTI + INCR[:15] + bytes(9),
    ],
    ids=[
        "in a transaction's command",
        "between its commands",
        "alone",
        "zeros",
        "torn, then zeros",
    ],
)
async def test_a_write_that_a_crash_cut_short_never_counts(tmp_path, torn):
    assert await start_and_count_a_play(tmp_path) == 1
    append_to_aof(tmp_path, torn)
    assert [await start_and_count_a_play(tmp_path) for _ in range(2)] == [2, 3]


@pytest.mark.parametrize("truncates", ["yes", "no"])
async def test_an_operators_server_that_truncates_is_rewritten_once(tmp_path, truncates):
    await start_and_count_a_play(tmp_path)
    if truncates == "yes":
        append_to_aof(tmp_path, MULTI + INCR + INCR[:15])
    options = [*PERSISTENCE, "--aof-load-truncated", truncates]
    async with redis_server(tmp_path, options) as url, connect(Settings(redis_url=url)) as database:
        for _ in range(2):
            await AppendOnlyFiles(database).rewrite_after_restart()
            while (server := await database.info(""))["aof_rewrite_in_progress"]:
                await asyncio.sleep(0.02)
        assert server["aof_rewrites"] == (truncates == "yes")
    assert await start_and_count_a_play(tmp_path) == 2


async def test_other_damage_is_refused_untouched(tmp_path):
    await start_and_count_a_play(tmp_path)
    file = append_to_aof(tmp_path, b"damage\r\n" + INCR)
    before = file.read_bytes()
    with pytest.raises(UnavailableError, match="could not start"):
        await start_and_count_a_play(tmp_path)
    assert file.read_bytes() == before


async def test_an_erasure_stays_on_record_until_a_rewrite_has_succeeded(tmp_path, monkeypatch):
    monkeypatch.setattr(aof, "TRIMMED_WITHIN_SECONDS", 0)

    def on_disk():
        return b"".join(file.read_bytes() for file in tmp_path.glob("appendonlydir/*.aof"))

    async with (
        redis_server(tmp_path, PERSISTENCE) as url,
        connect(Settings(redis_url=url)) as database,
    ):
        key, files = keys.user_key("ann"), AppendOnlyFiles(database)
        await database.write(Transaction(("HSET", key, "d", "a secret"), ("UNLINK", key)))
        await database.write(Transaction(*note_erasure(time.time() - 4_000)))
        process = (await database.info(""))["process_id"]
        await database.command("CONFIG SET", "rdb-key-save-delay", 5_000_000)  # time to kill it
        others = family(process).keys()
        rewriting = asyncio.create_task(files.rewrite_if_due())
        while not (forked := family(process).keys() - others):
            await asyncio.sleep(0.02)
        os.kill(forked.pop(), signal.SIGKILL)
        with pytest.raises(UnavailableError, match="could not rewrite"):
            await rewriting
        assert b"a secret" in on_disk()
        assert await files.erased_for() > 3_600

        await database.command("CONFIG SET", "rdb-key-save-delay", 0)
        await files.rewrite_if_due()
        assert await files.erased_for() is None
        while b"a secret" in on_disk():  # the old files go in the background
            await asyncio.sleep(0.02)
