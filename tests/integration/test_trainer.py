import time

import pytest

from firstspin.bus.streams import StreamsBus
from firstspin.catalog import CatalogEntry
from firstspin.listens import Total
from firstspin.service import Context
from firstspin.serving import Options, Serving
from firstspin.store import keys
from firstspin.store.catalog.entries import CatalogStore
from firstspin.store.models.snapshots import Snapshots
from firstspin.store.transport.mailbox import Mailbox
from firstspin.telemetry import Metrics
from firstspin_services import trainer
from tests.support.store import apply


class Clock:
    now = time.time()

    def __call__(self):
        return self.now


def context_of(database, clock=time.time, **changes):
    settings = database.settings.model_copy(update=changes)
    return Context(
        settings, database, StreamsBus(database), Mailbox(database), clock, Metrics("test")
    )


async def add_listeners(database, users):
    totals = [Total(f"u{user}", f"a{user % 2}-{n}", 9) for user in users for n in range(4)]
    await apply(database, *totals, origin=str(users), at=time.time(), live=False)


async def versions(database):
    return [snapshot.version for snapshot in (await Snapshots(database).overview()).snapshots]


async def test_it_fits_once_an_import_has_settled_and_then_on_schedule_if_there_is_news(database):
    clock = Clock()
    training = trainer.Training(context_of(database, clock))

    async def versions_after(seconds):
        await training.fit_if_due()
        clock.now += seconds
        await training.fit_if_due()
        return await versions(database)

    await add_listeners(database, range(100))
    assert await versions_after(1) == []
    assert await versions_after(10) == [1]
    assert await versions_after(4000) == [1]
    await add_listeners(database, range(100, 101))
    assert await versions_after(1) == [2, 1]
    await add_listeners(database, range(101, 102))
    assert await versions_after(3000) == [2, 1]


async def test_only_the_replica_with_the_lease_fits(database):
    first, second = (trainer.Training(context_of(database)) for _ in range(2))
    await add_listeners(database, range(10))
    await first.fit_if_due()
    await Snapshots(database).request_fit()
    await second.fit_if_due()
    assert await versions(database) == []
    await first.fit_if_due()
    assert await versions(database) == [1]


@pytest.fixture
async def served(database):
    """A Serving with a first model, and a function that asks for another."""
    await add_listeners(database, range(10))
    training, serving = trainer.Training(context_of(database)), Serving(context_of(database))

    async def train():
        await Snapshots(database).request_fit()
        await training.fit_if_due()

    await train()
    await serving.model.refresh()
    return serving, train


async def test_a_failed_fit_is_reported_and_the_last_good_model_stays(
    database, served, monkeypatch
):
    serving, train = served

    def exhaust_memory(*_):
        raise MemoryError("too many listeners")

    monkeypatch.setattr(trainer, "fit", exhaust_memory)
    await train()
    await serving.model.refresh()
    assert "too many listeners" in (await Snapshots(database).overview()).failure
    assert serving.model.version == 1


async def test_a_damaged_snapshot_is_never_served(database, served):
    serving, train = served
    await train()
    await database.command("LSET", keys.MODEL.key(2), 0, b"not a model")
    await serving.model.refresh()
    assert serving.model.version == 1


async def test_a_radio_can_serve_only_what_its_catalogue_lists(database):
    await add_listeners(database, range(10))
    await CatalogStore(database).update([CatalogEntry("a1-2")])
    serving = Serving(context_of(database, playable_only=True))
    listing = await serving.recommend("u0", await serving.listener("u0"), Options())
    assert [item.artist for item in (await serving.explain("u0", listing)).items] == ["a1-2"]
