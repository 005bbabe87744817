"""Exports that are large, damaged or made while things change, and upgrades that go wrong."""

import asyncio
import gzip
import json
import shutil
import time
from contextlib import asynccontextmanager
from itertools import count

import msgspec
import numpy as np
import pytest

from firstspin.errors import InputError, UnavailableError
from firstspin.listens import Listen
from firstspin.store import connect, keys
from firstspin.store.backup import export, exporting, frames, restore, upgrade
from firstspin.store.backup.exporting import parts_of
from firstspin.store.backup.frames import (
    MAGIC,
    End,
    FrameReader,
    Header,
    Keys,
    Part,
    framed,
    frames_of,
)
from firstspin.store.catalog.artists import Artists
from firstspin.store.listeners.merging import Merges
from firstspin.store.models.snapshots import Snapshot, Snapshots
from firstspin_services.runner.embedded_redis import PERSISTENCE, redis_server
from tests.integration.test_sweep import sweep
from tests.support import ROOT, firstspin
from tests.support.redis_cluster import redis_cluster
from tests.support.store import NOW, apply, erase, log_of, plays, state

FORMAT_1 = ROOT / "tests/e2e/format-1"
PLAYCOUNTS = json.loads((FORMAT_1 / "answers.json").read_bytes())["profiles"]["user-0"][
    "playcounts"
]


@asynccontextmanager
async def connected(settings, url, opened=True):
    async with connect(type(settings)(redis_url=url), opened) as database:
        yield database


@pytest.fixture
async def target(settings, tmp_path):
    async with redis_server(tmp_path / "b", PERSISTENCE) as url, connected(settings, url) as empty:
        yield empty


@pytest.fixture
async def old(settings, tmp_path):
    """A Redis in format 1."""
    shutil.unpack_archive(FORMAT_1 / "data.zip", tmp_path / "old")
    server = redis_server(tmp_path / "old/redis", PERSISTENCE)
    async with server as url, connected(settings, url, opened=False) as database:
        yield database


async def streamed(*items):
    for item in items:
        yield item


async def exported(database, between_frames=None):
    pieces = []
    async for piece in await export(database):
        pieces.append(piece)
        if between_frames:
            await between_frames(piece)
    return pieces


async def made_of(*parts):
    pieces = [piece async for piece in frames_of(streamed(*parts))]
    return streamed(MAGIC, framed(Header(2, 5)), *pieces, framed(End()))


async def contents(database, key, kind):
    return b"".join([item async for part in parts_of(database, key, kind) for item in part.items])


async def test_a_frame_stays_small_however_much_a_listener_has(database, target, monkeypatch):
    monkeypatch.setattr(frames, "PART_BYTES", 10_000)
    await apply(database, *(Listen("ann", f"Band {n % 50}", id=n) for n in range(20_000)))
    pieces = await exported(database)
    assert sum(map(len, pieces)) > 200_000
    assert max(map(len, pieces)) < 50_000

    await restore(target, streamed(*pieces))
    assert await state(target) == await state(database)
    assert (await log_of(target) == await log_of(database)).all()
    assert (await apply(target, Listen("ann", "Band 7", id=7))).repeated == 1


async def test_a_frame_of_format_1_may_have_any_size():
    """It put twenty users in one, however many listens they had."""
    large = framed(
        Keys([msgspec.Raw(msgspec.msgpack.encode(Part(b"", "set", [bytes(260_000_000)])))])
    )
    reader = FrameReader(streamed(MAGIC, framed(Header(1, 5)), large))
    await reader.header()
    [part] = (await reader.frame()).parts()
    assert len(part.items[0]) == 260_000_000


async def test_whatever_the_table_calls_kept_is_restored(database, target, monkeypatch):
    monkeypatch.setattr(keys, "TABLE", keys.TABLE.copy())
    samples = {
        "hash": [b"field", b"\xff"],
        "list": [b"%d" % n for n in range(2_500)],
        "set": [b"member"],
        "string": [bytes(range(256)) * 9_000],
        "zset": [b"member", b"1.5"],
    }
    assert {family.kind for family in keys.TABLE if family.role is keys.KEPT} <= {*samples}
    own = {kind: keys.Family(keys.INTAKE, kind, kind, keys.KEPT).key("a*:}") for kind in samples}
    for kind, key in own.items():
        for command in Part(b"", kind, samples[kind]).writing(key):
            await database.command(*command)
    await restore(target, streamed(*await exported(database)))
    for kind, key in own.items():
        assert await contents(target, key, kind) == b"".join(samples[kind])


async def test_an_export_made_during_fits_restores_with_its_model(database, target):
    async def fit(_=None):
        arrays = {"weights": np.arange(300_000)}  # several frames
        await Snapshots(database).publish(arrays, Snapshot(NOW, 1, 1, 1, "cs", 1, 0))

    await apply(database, *plays(range(6)))
    await fit()
    await restore(target, streamed(*await exported(database, fit)))
    models = await Snapshots(target).overview()
    assert models.serving == models.snapshots[0].version
    for snapshot in models.snapshots:
        assert (await Snapshots(target).load(snapshot.version))["weights"][-1] == 299_999


async def test_names_that_are_swept_during_an_export_are_left_out_whole(
    database, target, monkeypatch
):
    monkeypatch.setattr(frames, "PART_BYTES", 1)
    await apply(database, *plays([1]), *plays([1], "Junk", "bot"))
    await erase(database, "bot", NOW + 1)

    async def sweep_once_the_name_is_out(piece):
        if b"=junk" in piece:
            await sweep(database)

    await restore(target, streamed(*await exported(database, sweep_once_the_name_is_out)))
    assert await Artists(target).known(["Junk"]) == []
    await apply(target, *plays([1], "Junk"))
    assert (await state(target))[0] == {"Air": 1, "Junk": 1}


@pytest.mark.parametrize(("visitor", "heir"), [("ann", "bob"), ("bob", "ann")])
async def test_a_merge_between_the_reads_of_two_listeners_loses_and_doubles_nothing(
    database, target, monkeypatch, visitor, heir
):
    monkeypatch.setattr(frames, "PART_BYTES", 1)
    monkeypatch.setattr(exporting, "KEYS_A_PAGE", 1)
    await apply(database, *plays([1, 2], user="ann"), *plays([3], user="bob"))

    async def merge_once_a_listener_is_out(piece):
        if b"}:u:" in piece:
            await Merges(database).merge(visitor, heir, NOW)

    await restore(target, streamed(*await exported(database, merge_once_a_listener_is_out)))
    await Merges(target).finish_all(NOW)
    for user in visitor, heir:
        assert (await state(target, user))[0] == {"Air": 3}


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        (Part(keys.META.key().encode(), "hash", [b"format", b"9"]), "does not know"),
        (Part(b"another-program", "string", [b"x"]), "does not know"),
        (Part(keys.user_key("ann").encode(), "list", [b"x"]), "does not know"),
        (Part(keys.user_key("ann").encode(), "hash", [b"a", b"junk"]), "damaged"),
        (Part(keys.DEAD_LETTERS.key().encode(), "zset", [b"a", b"junk"]), "damaged"),
    ],
)
async def test_what_no_export_holds_is_refused_and_another_can_follow(target, part, cause):
    with pytest.raises(InputError, match=cause):
        await restore(target, await made_of(part))
    await restore(target, await made_of())
    assert (await apply(target, *plays([1]))).counted == 1


async def test_a_stalled_import_writes_nothing_once_another_has_taken_over(database, target):
    await apply(database, *plays(range(6)))
    first, *rest = await exported(database)

    async def stalling():
        yield first
        await restore(target, await made_of())
        for piece in rest:
            yield piece

    with pytest.raises(InputError, match="taken over"):
        await restore(target, stalling())
    assert await state(target) == ({}, set())


async def test_a_cluster_imports_and_exports_both_formats(settings, target, tmp_path):
    with redis_cluster(tmp_path) as cluster:
        async with connected(settings, cluster.url) as spread:
            await restore(spread, streamed(gzip.decompress((FORMAT_1 / "export.gz").read_bytes())))
            await apply(spread, *(Listen(user, "Air") for user in range(200)))
            pieces = await exported(spread)
            await restore(target, streamed(*pieces))
            for user in "user-0", *map(str, range(200)):
                assert await state(target, user) == await state(spread, user) != ({}, set())

            slot = cluster.slot_of(keys.user_key("0"))
            with cluster.moving_slot(slot), pytest.raises(UnavailableError, match="moving slots"):
                await exported(spread)

        cluster.empty()
        async with connected(settings, cluster.url) as spread:
            await restore(spread, streamed(*pieces))
            assert (await state(spread, "user-0"))[0] == PLAYCOUNTS


class KilledError(Exception):
    pass


async def test_an_upgrade_can_be_cut_off_before_any_write(old, monkeypatch):
    async def dumps():
        names = sorted([key async for key in old.scan("fs:*")])
        return await old.ask(*(("DUMP", key) for key in names))

    untouched, write = await dumps(), old.write
    for allowed in count():
        writes = count()

        async def write_until_killed(*transactions, allowed=allowed, writes=writes):
            if next(writes) == allowed:
                raise KilledError
            return await write(*transactions)

        monkeypatch.setattr(old, "write", write_until_killed)
        with pytest.raises(KilledError):
            await upgrade(old)
        if await old.command("HEXISTS", keys.META.key(), "upgraded"):
            break
        assert await dumps() == untouched
    monkeypatch.undo()
    await upgrade(old)
    await old.open()
    assert [key async for key in old.scan("fs:*")] == ["fs:meta"]
    assert (await state(old, "user-0"))[0] == PLAYCOUNTS
    likes = await old.command("HVALS", keys.LIKES.key())
    fans = np.frombuffer(await old.command("GET", keys.FANS.key()), ">i4")
    assert fans.sum() == len(b"".join(likes)) // 4 > 0
    assert int(await old.command("HGET", keys.META.key(), "listeners")) == len(likes)


async def test_an_upgrade_never_replaces_data_in_todays_format(database):
    await apply(database, *plays([1]))
    await database.command("HSET", "fs:meta", "format", 1, "like_after", 5, "users", 1)
    with pytest.raises(InputError, match="both formats"):
        await upgrade(database)
    assert (await state(database))[0] == {"Air": 1}


async def test_the_command_upgrades_a_redis_once_its_services_have_stopped(old):
    async def command(*arguments, **settings):
        env = {"FIRSTSPIN_REDIS_URL": old.settings.redis_url.get_secret_value(), **settings}
        result = await asyncio.to_thread(firstspin, *arguments, env=env, check=False)
        return result.stdout + result.stderr

    position = ("kafka:listening-events/listening/0", b"topic-id 42")
    await old.command("HSET", "fs:positions", *position)
    with pytest.raises(InputError, match="firstspin upgrade"):
        await old.open()
    refusal = asyncio.create_task(command("upgrade"))
    while not refusal.done():
        beat = json.dumps({"service": "listening", "at": time.time()})
        await old.command("HSET", "fs:health", "listening/1", beat)
        await asyncio.sleep(0.1)
    assert "Stop these services first" in refusal.result()
    await old.command("DEL", "fs:health")
    assert "LIKE_AFTER=5" in await command("upgrade", FIRSTSPIN_LIKE_AFTER=3)

    assert "Upgraded 7 users" in await command("upgrade")
    assert (await state(old, "user-0"))[0] == PLAYCOUNTS
    assert await old.command("HGET", keys.POSITIONS.key(), position[0]) == position[1]
    assert await upgrade(old) is None
