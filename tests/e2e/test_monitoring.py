"""The monitor, the mode switch and the control group in a running system."""

import io
import json
import re

import pytest
from PIL import Image

from firstspin.radio.tickets import Label
from firstspin.simulation import SimulatedCommunity
from tests.support import firstspin
from tests.support.system import READ_KEY, eventually, names, up

pytestmark = pytest.mark.slow

SETTINGS = {
    "FIRSTSPIN_DISCOVERY_WINDOW": 8,
    "FIRSTSPIN_PRECISION_WINDOW": 8,
    "FIRSTSPIN_MONITOR_GRACE": 0,
}
COMMUNITY = SimulatedCommunity.generate(listeners=10)


def quality_once(system, has_happened):
    return eventually(lambda: has_happened(quality := system.get("/v1/quality")) and quality)


def test_live_lists_are_scored_on_listens_and_never_on_totals_or_backfills(system):
    assert system.get("/v1/quality")["precision"]["served"] is None
    system.like("fan", "Air", "Low", "Can", "Yes")
    system.recommendations("newcomer", exclude="Air")  # not a plain list
    system.recommendations("newcomer")
    system.listens(
        [{"user": "newcomer", "artist": "Air"}] * 6 + [{"user": "newcomer", "artist": "Low"}]
    )
    system.like("newcomer", "Can")
    backfill = [{"user": "newcomer", "artist": "Yes"}] * 6
    system.call("POST", "/v1/listens?wait=true&backfill=true", json=backfill)

    quality = quality_once(system, lambda quality: quality["precision"]["lists"])
    assert (quality["discovery"]["served"], quality["precision"]["served"]) == (0.5, 0.25)
    assert (quality["precision"]["lists"], quality["drift"]) == (1, "no-data")
    assert "0.2500" in system.command("quality").stdout


def test_a_reported_ticket_counts_once_toward_the_share_played_through(system):
    assert system.get("/v1/quality")["radio"]["played_through"] is None
    label, listen = Label("new", "picture", False, True), {"user": "on air", "artist": "Yes"}
    heard = [listen | {"ticket": label.new_ticket(), "skipped": n == 0} for n in range(4)]
    old = [listen | {"ticket": label.new_ticket(), "skipped": True}]
    system.call("POST", "/v1/listens?wait=true&backfill=true", json=old)
    for listens in (heard[:3], [listen], heard):
        system.listens(listens)

    radio = quality_once(system, lambda quality: quality["radio"]["tracks"] >= 4)["radio"]
    assert (radio["tracks"], radio["played_through"]) == (4, 0.75)
    assert re.search(r"newcomer\W+4\W+75.0%", system.command("quality").stdout)


def test_the_switch_drops_pictures_or_falls_back_to_the_chart_from_the_next_read(system):
    def sources():
        return [system.recommendations(user)["source"] for user in ("pictured", "listener")]

    system.like("listener", "Air")
    system.upload("listener", COMMUNITY.avatar(0))
    system.upload("pictured", COMMUNITY.avatar(1))
    assert sources() == ["picture", "hybrid"]
    system.command("mode", "no-pictures")
    assert sources() == ["popular", "hybrid"]
    system.call("PUT", "/v1/mode", json={"mode": "chart"})
    assert sources() == ["popular", "popular"]
    assert json.loads(system.command("mode", "--json").stdout) == {"mode": "chart"}
    system.call("PUT", "/v1/mode", 422, json={"mode": "loud"})
    system.call("PUT", "/v1/mode", json={"mode": "normal"})
    assert sources() == ["picture", "hybrid"]


def test_only_the_api_key_switches_or_replays_and_not_into_the_future(system):
    reader = {"Authorization": f"Bearer {READ_KEY}"}
    step = {"replay": "log", "clock": 5, "visits": [{"user": "ann", "at": 5}]}
    system.call("GET", "/v1/quality", headers=reader)
    system.call("PUT", "/v1/mode", 403, json={"mode": "chart"}, headers=reader)
    system.call("POST", "/v1/replay/lists", 403, json=step, headers=reader)
    system.call("POST", "/v1/replay/lists", 422, json=step | {"clock": 4e9})
    system.call("POST", "/v1/replay/lists", 422, json=step | {"visits": [{"user": "", "at": 5}]})


def test_control_coverage_and_default_avatars_survive_a_restart(tmp_path):
    users, flat = [f"u{n}" for n in range(200)], io.BytesIO()
    Image.new("RGB", (64, 64), "grey").save(flat, "PNG")
    with up(tmp_path / "data", FIRSTSPIN_CONTROL_SHARE=0.3) as system:
        system.totals([{"user": user, "artist": "Air", "plays": 6} for user in users])
        system.like("fan", "Air", "Low")
        for user, picture in zip(
            users, [flat.getvalue(), *map(COMMUNITY.avatar, range(3))], strict=False
        ):
            system.upload(user, picture, model="popular")
        visits = [{"user": user, "at": 100} for user in users]
        step = {"replay": "log", "clock": 100}
        system.call("POST", "/v1/replay/lists", 204, json=step | {"visits": visits})
        lists = {user: system.recommendations(user) for user in users}
        treated = [user for user in users if lists[user]["source"] == "hybrid"]
        assert len(treated) == pytest.approx(140, abs=20)
        assert {tuple(names(each)) for each in lists.values()} == {("Low",)}
        system.listens([{"user": user, "artist": "Low", "listened_at": 200} for user in treated])

    with up(tmp_path / "data") as system:
        system.call("POST", "/v1/replay/lists", 204, json=step | {"clock": 100_000})
        quality = quality_once(system, lambda quality: quality["discovery"]["lists"])
        control = quality["discovery"]["control"]
        assert (control["lists"], control["difference"]) == (200 - len(treated), 1)
        assert (quality["coverage"], quality["default_avatars"]) == (0.5, 0.25)
        assert "against the control group" in system.command("quality").stdout


def test_the_demo_shows_the_alarm_fire():
    before, _, after = firstspin(
        "demo", "--drift", "--exit", "--listeners", 2400, "--port", 0
    ).stdout.partition("turn to other music")
    assert before.count("no-data") == 5  # a row a day, so that a dashboard has a line to draw
    assert "steady" in before
    assert "drifting" not in before
    assert "The alarm fired" in after
