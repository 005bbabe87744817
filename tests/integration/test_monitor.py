"""The monitor's handlers on a real Redis and a real Cluster, with the clock in the test's hand."""

import asyncio
import math

import msgspec
import numpy as np
import pytest

from firstspin.bus import Batch
from firstspin.evaluation.live.windows import DAY
from firstspin.events import (
    USER_DELETED,
    OnAir,
    PreferencesChanged,
    RecommendationsServed,
    UserDeleted,
)
from firstspin.radio.tickets import Label
from firstspin.service import Context
from firstspin.settings import Settings
from firstspin.settings.monitor import MonitorSettings
from firstspin.store import connect, keys
from firstspin.store.backup import export, restore
from firstspin.store.listeners.editing import Records
from firstspin.store.listeners.erasing import Eraser
from firstspin.store.listeners.users import Users
from firstspin.store.monitor import airplay
from firstspin.store.monitor.state import (
    Reading,
    Summaries,
)
from firstspin.store.transport.health import Heartbeat, Heartbeats
from firstspin.store.transport.topics import Outgoing
from firstspin.telemetry import Metrics
from firstspin_services.monitor import scoring, watching
from firstspin_services.monitor.exporting import Exporting
from firstspin_services.monitor.scoring import Scoring
from firstspin_services.monitor.watching import Watching
from firstspin_services.runner.embedded_redis import PERSISTENCE, redis_server
from tests.support.redis_cluster import redis_cluster

NOON = 1_000 * DAY + DAY // 2
LATER = NOON + 40 * DAY


def listed(user="ann", at=NOON, **fields):
    usual = {"number": None, "source": "hybrid", "control": False, "likes": 3, "played": [2]}
    usual |= {"artists": [1, 2, 3, 4], "chart": [4, 5, 6, 7]}
    return RecommendationsServed(user=user, at=at, **usual | fields)


class Monitor:
    def __init__(self, database, **settings):
        self.now, self.database = NOON, database
        self.context = Context(
            database.settings, database, None, None, lambda: self.now, Metrics("monitor")
        )
        self.watching = Watching(self.context, MonitorSettings(**settings))
        self.scoring = Scoring(self.context, MonitorSettings(**settings))

    async def sign_up(self, *users):
        """They are numbered from 1."""
        changes = [(user, {"city": "Oslo"}) for user in users]
        await Users(self.database).update(changes, self.now, self.now)

    async def erase(self, user, at):
        def announce(user, number, at):
            self.deletion = UserDeleted(user, number, at)
            return Outgoing(USER_DELETED, user, self.deletion)

        await Eraser(self.database, announce).erase(user, at)
        await self.watching.deleted(Batch([self.deletion], []))

    async def serve(self, *lists):
        await self.watching.served(Batch(list(lists), []))

    async def replay(self, name, clock, *lists):
        await self.watching.replayed(msgspec.msgpack.encode((Reading(name, clock), lists)))

    async def hear(self, **changes):
        await self.watching.listened(Batch([PreferencesChanged(**changes)], []))

    async def quality_at(self, time, replay=None):
        await self.scoring.close(Reading(replay, time))
        await self.scoring.sum_up()
        return msgspec.json.decode(await Summaries(self.database).read())

    async def keys(self):
        return {key async for key in self.database.scan(f"{keys.MONITOR}*")} - {
            keys.MONITOR_STATE.key()
        }


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with redis_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture(params=["one server", "cluster"])
def settings(request, settings):
    if request.param == "one server":
        return settings
    cluster = request.getfixturevalue("cluster")
    for primary in cluster.primaries():
        primary.client.flushall()
    return Settings(redis_url=cluster.url, data=settings.data, api_key="test-key")


@pytest.fixture
def monitor(database):
    return Monitor(database)


async def test_a_list_and_its_chart_are_scored_on_their_own_windows(monitor):
    await monitor.sign_up("ann")
    await monitor.serve(listed())
    await monitor.hear(
        first_plays=[(1, 3, NOON - 1), (1, 1, NOON), (1, 9, NOON + 5), (1, 4, NOON + DAY)],
        likes=[(1, 2, NOON + DAY), (1, 4, NOON + 30 * DAY - 1), (1, 1, NOON + 30 * DAY)],
    )
    early = await monitor.quality_at(NOON + DAY - 1)
    assert (early["discovery"]["lists"], early["discovery"]["served"]) == (0, None)

    quality = await monitor.quality_at(NOON + DAY)
    assert (quality["discovery"]["served"], quality["discovery"]["popular"]) == (0.25, 0)
    assert (quality["precision"]["served"], quality["open_lists"]) == (None, 1)

    precision = (await monitor.quality_at(NOON + 30 * DAY))["precision"]
    assert (precision["served"], precision["popular"], precision["gain"]) == (0.5, 0.25, 1)
    assert precision["never_played"] == {"served": 0.25, "popular": 0.25, "gain": 0}
    assert precision["already_played"] == {"served": 0.25, "popular": 0, "gain": None}
    counted = {
        (each["source"], each["listener"]) for each in precision["segments"] if each["lists"]
    }
    assert counted == {("all", "all"), ("all", "warm"), ("hybrid", "all"), ("hybrid", "warm")}


async def test_a_play_that_overtakes_its_list_counts_even_for_a_stranger(monitor):
    await monitor.sign_up("ann")
    await monitor.hear(first_plays=[(1, 1, NOON)])
    assert await monitor.database.command("TTL", keys.MONITOR_OUTCOMES.key(1)) > 0
    await monitor.serve(listed(at=NOON + 0.7), listed("bob"))
    await monitor.sign_up("bob")
    await monitor.hear(first_plays=[(2, 3, NOON + 9)])
    assert [
        await monitor.database.command("TTL", keys.MONITOR_OUTCOMES.key(n)) for n in (1, 2)
    ] == [-1, -1]
    assert (await monitor.quality_at(LATER))["discovery"]["served"] == 0.25


async def test_polling_redelivery_and_a_second_replica_count_once(monitor, database):
    await monitor.sign_up("ann")
    polls = [listed(at=NOON + second) for second in range(700)]
    for replica in (monitor, Monitor(database)):
        await replica.serve(*polls)
        await replica.hear(first_plays=[(1, 1, NOON + 1)])
    await monitor.quality_at(LATER)
    await monitor.serve(*polls)
    discovery = (await Monitor(database).quality_at(LATER + 1))["discovery"]
    assert (discovery["lists"], discovery["served"]) == (1, 0.25)


async def test_a_picture_list_is_scored_though_the_chart_came_first(monitor):
    await monitor.serve(*(listed(source=source, likes=0) for source in ("popular", "picture")))
    segments = (await monitor.quality_at(LATER))["discovery"]["segments"]
    cold = {each["source"]: each["lists"] for each in segments if each["listener"] == "cold"}
    assert cold == {"all": 2, "popular": 1, "picture": 1, "hybrid": 0}


async def test_a_crowd_is_sampled_whoever_comes_first_and_nothing_is_left_behind(database):
    monitor, crowd = Monitor(database, monitor_sample=50), [listed(f"u {n}") for n in range(900)]
    await monitor.serve(*crowd)
    sample = await monitor.keys()
    assert len([key for key in sample if ":lists:" in key]) == 50
    await database.command("DEL", *sample)
    await monitor.serve(*reversed(crowd))
    assert await monitor.keys() == sample
    assert (await monitor.quality_at(LATER))["precision"]["lists"] == 50
    assert await monitor.keys() == {
        keys.MONITOR_SCORED.key("discovery"),
        keys.MONITOR_SCORED.key("precision"),
    }


async def test_scores_and_one_users_outcomes_are_bounded(monitor, monkeypatch):
    monkeypatch.setattr(scoring, "KEPT_LISTS", 100)
    await monitor.sign_up("ann")
    await monitor.serve(listed(), *(listed(f"u{n}") for n in range(1_100)))
    for _ in range(5):
        await monitor.hear(first_plays=[(1, artist, NOON) for artist in range(3_000)])
    assert await monitor.database.command("STRLEN", keys.MONITOR_OUTCOMES.key(1)) <= 36_000
    assert 100 <= (await monitor.quality_at(LATER))["discovery"]["overall"]["lists"] < 120


async def test_an_erased_user_leaves_and_late_events_do_not_bring_them_back(monitor):
    await monitor.sign_up("ann")
    await monitor.serve(listed(number=1), listed(number=1, at=NOON + DAY))
    await monitor.hear(likes=[(1, 1, NOON)])
    await monitor.quality_at(NOON + DAY)
    await monitor.erase("ann", NOON + 3 * DAY)
    await monitor.serve(listed(number=1, at=NOON + 2 * DAY), listed(at=NOON + 2 * DAY))
    await monitor.hear(likes=[(1, 2, NOON + 2 * DAY)])
    assert await monitor.keys() == {keys.MONITOR_SCORED.key("discovery")}


async def test_live_windows_close_by_the_clock_once_the_listens_have_come_through(monitor):
    async def closed(**lags):
        await monitor.scoring.check()
        monitor.now += 5
        for service, lag in lags.items():
            await Heartbeats(monitor.database).beat(Heartbeat(service, "r", True, lag))
        await monitor.scoring.check()
        return keys.MONITOR_SCORED.key("discovery") in await monitor.keys()

    await monitor.sign_up("ann")
    await monitor.serve(listed())
    await monitor.hear(first_plays=[(1, 1, LATER)], latest=LATER)  # from a wrong clock
    monitor.now = NOON + DAY + 3_000  # within the grace
    assert not await closed(listening=0, monitor=0)
    monitor.now += 1_000
    await monitor.scoring.check()
    await Heartbeats(monitor.database).forget_all()
    assert not await closed(monitor=0)
    assert not await closed(listening=7)
    assert await closed(listening=0)


async def test_a_replay_has_a_clock_of_its_own_and_replaces_the_one_before(monitor):
    await monitor.serve(listed("live"))
    await monitor.replay("first", 5 * DAY, *(listed(f"u{n}", 5 * DAY) for n in range(600)))
    assert (await monitor.quality_at(NOON))["discovery"]["lists"] == 0
    await monitor.replay("older", DAY, listed("bob", DAY))
    assert (await monitor.quality_at(LATER, "first"))["open_lists"] == 2
    quality = await monitor.quality_at(LATER, "older")
    assert (quality["precision"]["lists"], quality["open_lists"]) == (1, 1)


async def test_the_control_group_is_kept_apart_and_compared_with_an_interval(monitor):
    users = [f"u{n}" for n in range(400)]
    await monitor.sign_up(*users)
    await monitor.serve(*(listed(user, control=n >= 300) for n, user in enumerate(users)))
    players = [*range(1, 301, 2), *range(301, 401, 10)]  # a half of one group, a tenth of the other
    await monitor.hear(first_plays=[(number, 1, NOON) for number in players])
    discovery = (await monitor.quality_at(LATER))["discovery"]
    control = discovery["control"]
    assert (discovery["lists"], control["lists"]) == (300, 100)
    assert control["difference"] == pytest.approx((0.5 - 0.1) / 4)
    half_width = 1.96 * math.sqrt(0.5 * 0.5 / 300 + 0.1 * 0.9 / 100) / 4
    assert (control["low"], control["high"]) == pytest.approx(
        (0.1 - half_width, 0.1 + half_width), abs=0.005
    )


async def test_no_data_is_exported_as_nan(monitor):
    def precision(source):
        labels = {"service": "monitor", "signal": "discovery", "listener": "all", "artists": "all"}
        labels |= {"source": source, "list": "served"}
        return monitor.context.metrics.registry.get_sample_value("firstspin_precision", labels)

    await monitor.serve(listed())
    await monitor.quality_at(LATER)
    await Exporting(monitor.context).refresh()
    assert precision("hybrid") == 0
    assert math.isnan(precision("picture"))


def aired(user=1, skipped=False, slot="new", source="hybrid", control=False, newcomer=False):
    return OnAir(user, NOON, skipped, Label(slot, source, control, newcomer).new_ticket())


@pytest.mark.parametrize("lookup", ["names_of", "read"])
async def test_an_erasure_in_the_middle_of_a_write_still_wins(monitor, monkeypatch, lookup):
    async def look_up_and_erase(records, *arguments):
        monkeypatch.undo()
        found = await getattr(records, lookup)(*arguments)
        await monitor.erase(user, NOON + 1)
        return found

    await monitor.sign_up("ann", "bob")
    writes = {
        "names_of": {
            "ann": lambda: monitor.hear(likes=[(1, 1, NOON)]),
            "bob": lambda: monitor.hear(on_air=[aired(2)]),
        },
        "read": {"ann": lambda: monitor.serve(listed(number=1))},
    }
    for user, write in writes[lookup].items():  # noqa: B007
        monkeypatch.setattr(Records, lookup, look_up_and_erase)
        await write()
        assert await monitor.keys() == set()


async def test_the_share_played_through_is_given_by_source_slot_and_listener(monitor):
    await monitor.sign_up("ann", "bob")
    first_tracks = [aired(1, n < 3, source="picture", newcomer=True) for n in range(4)]
    later_tracks = [aired(2, n < 1, slot="familiar") for n in range(4)]
    await monitor.hear(on_air=[*first_tracks, *later_tracks, OnAir(2, NOON, True, "not ours")])
    radio = (await monitor.quality_at(NOON))["radio"]
    assert (radio["tracks"], radio["played_through"], radio["low"]) == (8, 0.5, None)
    assert {each["name"]: each["played_through"] for each in radio["segments"]} == {
        **dict.fromkeys(["picture", "new", "newcomer"], 0.25),
        **dict.fromkeys(["hybrid", "familiar", "regular"], 0.75),
        **dict.fromkeys(["popular", "long-tail", "local"]),
    }


async def test_the_radios_control_group_is_kept_apart_and_compared(monitor):
    await monitor.sign_up(*(f"u{n}" for n in range(200)))
    ours = [aired(n, n % 5 == 0, newcomer=True) for n in range(1, 101)]
    theirs = [aired(n, n % 2 == 0, "new", "popular", True, True) for n in range(101, 201)]
    await monitor.hear(on_air=ours + theirs)
    radio = (await monitor.quality_at(NOON))["radio"]
    control = radio["control"]
    assert (radio["tracks"], radio["played_through"], control["tracks"]) == (100, 0.8, 100)
    half_width = 1.96 * math.sqrt((0.8 * 0.2 + 0.5 * 0.5) / 100)
    assert (control["low"], control["difference"], control["high"]) == pytest.approx(
        (0.3 - half_width, 0.3, 0.3 + half_width), abs=0.015
    )
    differences = {each["name"]: each["control"]["difference"] for each in radio["segments"]}
    assert differences["newcomer"] == differences["hybrid"] == pytest.approx(0.3)
    assert differences["regular"] is None


async def test_tracks_count_once_however_often_and_wherever_they_are_delivered(monitor, database):
    await monitor.sign_up("ann")
    events = [PreferencesChanged(on_air=[aired(), aired(skipped=True)]) for _ in range(600)]
    batches = [events[:400], events[200:] * 2, events]
    await asyncio.gather(*(Monitor(database).watching.listened(Batch(b, [])) for b in batches))
    assert (await monitor.quality_at(NOON))["radio"]["tracks"] == 1_200


async def test_the_radios_tracks_are_bounded_and_name_no_erased_listener(monitor, monkeypatch):
    monkeypatch.setattr(watching, "KEPT_TRACKS", 100)
    monkeypatch.setattr(airplay, "REMEMBERED_EVENTS", 3)
    await monitor.sign_up("ann")
    for _ in range(10):
        await monitor.hear(on_air=[aired() for _ in range(30)])
    assert await monitor.database.command("ZCARD", keys.MONITOR_COUNTED.key()) == 3
    assert await monitor.keys() == {
        keys.MONITOR_AIRED.key(),
        keys.MONITOR_COUNTED.key(),
        keys.MONITOR_HABITS.key(),
    }
    await monitor.erase("ann", NOON)
    await monitor.hear(on_air=[aired()])
    assert await monitor.keys() == {keys.MONITOR_AIRED.key(), keys.MONITOR_COUNTED.key()}
    assert (await monitor.quality_at(NOON))["radio"]["tracks"] == 100


async def test_a_rise_in_skips_reaches_the_alarm_and_its_gauge(monitor):
    async def after(tracks, skipped):
        heard = zip(rng.integers(1, 101, tracks).tolist(), rng.random(tracks), strict=True)
        await monitor.hear(on_air=[aired(user, bool(draw < skipped)) for user, draw in heard])
        alarm = (await monitor.quality_at(NOON))["radio"]["alarm"]
        await Exporting(monitor.context).refresh()
        gauge = monitor.context.metrics.registry.get_sample_value
        return alarm["verdict"], gauge("firstspin_radio_drift", {"service": "monitor"})

    rng = np.random.default_rng(0)
    await monitor.sign_up(*(f"u{n}" for n in range(100)))
    assert await after(10_000, skipped=0.2) == ("steady", 0)
    assert await after(5_000, skipped=0.3) == ("drifting", 1)


async def test_an_export_carries_on_where_the_monitor_was(monitor, tmp_path):
    await monitor.sign_up("ann")
    await monitor.serve(listed(), *(listed(f"u{n}", NOON - 1) for n in range(600)))
    await monitor.hear(first_plays=[(1, 1, NOON)], on_air=(on_air := [aired()]))
    # As if these had been opened after the export had read the lists, and before it read their ids.
    await monitor.database.command("DEL", *(keys.MONITOR_LISTS.key(f"u{n}") for n in range(600)))
    async with (
        redis_server(tmp_path / "other", PERSISTENCE) as url,
        connect(Settings(redis_url=url, api_key="test-key")) as other,
    ):
        await restore(other, await export(monitor.database))
        await Monitor(other).hear(on_air=on_air)
        quality = await Monitor(other).quality_at(LATER)
    assert (quality["discovery"]["lists"], quality["discovery"]["served"]) == (1, 0.25)
    assert (quality["radio"]["tracks"], quality["open_lists"]) == (1, 0)
