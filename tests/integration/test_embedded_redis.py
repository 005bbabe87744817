import asyncio

import pytest
from redis.asyncio import Redis

from firstspin.errors import UnavailableError
from firstspin.settings import Settings
from firstspin.store import connect
from firstspin.store.aof import AppendOnlyFile
from firstspin_services.runner.embedded_redis import PERSISTENCE, redis_server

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
    [aof] = folder.glob("appendonlydir/*.incr.aof")
    aof.write_bytes(aof.read_bytes() + data)
    return aof


@pytest.mark.parametrize(
    "torn",
    [MULTI + INCR + INCR[:15], MULTI + INCR, INCR[:15]],
    ids=["in a command of a transaction", "between its commands", "alone"],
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
            await AppendOnlyFile(database).rewrite_after_restart()
            while (server := await database.info())["aof_rewrite_in_progress"]:
                await asyncio.sleep(0.02)
        assert server["aof_rewrites"] == (truncates == "yes")
    assert await start_and_count_a_play(tmp_path) == 2


async def test_other_damage_is_refused_untouched(tmp_path):
    await start_and_count_a_play(tmp_path)
    aof = append_to_aof(tmp_path, b"damage\r\n" + INCR)
    before = aof.read_bytes()
    with pytest.raises(UnavailableError, match="could not start"):
        await start_and_count_a_play(tmp_path)
    assert aof.read_bytes() == before
