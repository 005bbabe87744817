"""The dashboards and alert rules, with a real Prometheus that scrapes a running system.

The pictures of the dashboards are left in pytest's temporary folder.
"""

import json
import re
import time
from contextlib import ExitStack, suppress
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest
import yaml

from firstspin.evaluation.live.airplay import SLOTS
from firstspin.evaluation.live.windows import SOURCES
from firstspin.radio.tickets import Label
from firstspin.simulation import SimulatedCommunity
from tests.support import ROOT, grafana
from tests.support.prometheus import CONFIGURATION as PROMETHEUS
from tests.support.prometheus import prometheus, run
from tests.support.system import eventually

pytestmark = pytest.mark.slow

SETTINGS = {"FIRSTSPIN_CONTROL_SHARE": 0.2}
DASHBOARDS = {
    file.stem: json.loads(file.read_text())
    for file in sorted(ROOT.glob("infra/grafana/dashboards/*"))
}
ROUTES = [f"/v1/users/fan{rest}" for rest in ("", "/recommendations", "/radio")]
ROUTES += ["/v1/quality", "/v1/mode", "/v1/models"]
RULES = [
    rule
    for group in yaml.safe_load((PROMETHEUS / "rules.yml").read_text())["groups"]
    for rule in group["rules"]
]
ALERTS = {rule["alert"] for rule in RULES if "alert" in rule}

# Grafana publishes its schema as TypeScript. JSON spells an enum's member as its value.
SCHEMA_CHECK = """
import type { Dashboard, Panel, AnnotationQuery, FieldConfig, GraphFieldConfig } from "@grafana/schema";
import type * as stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as timeseries from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";
type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]?: Json<T[K]> } : T;
type Fields = Omit<Panel["fieldConfig"] & {}, "defaults"> & { defaults: Omit<FieldConfig, "custom"> & { custom: GraphFieldConfig } };
type Of<Type, Options> = Omit<Panel, "type" | "options" | "fieldConfig"> & { type: Type; options: Options; fieldConfig: Fields };
type Annotation = AnnotationQuery & { expr: string; step: string; titleFormat: string };
type Checked = Json<Omit<Dashboard, "panels" | "annotations"> & {
  annotations: { list: Annotation[] };
  panels: (Of<"stat", stat.Options> | Of<"timeseries", timeseries.Options>)[];
}>;
"""  # noqa: E501

# For each graph: its axis, its bands, and the width of each line that has a point.
PLOTTED = """() => Object.fromEntries(Object.entries(plots).map(([title, plot]) => {
  const { min, max } = plot.scales[plot.series[1].scale];
  const lines = plot.series.filter((_, at) => at && plot.data[at].some((value) => value != null));
  return [title, { min, max, bands: plot.bands.length, widths: lines.map((line) => line.width) }];
}))"""
CLIPPED = """entries => entries.filter((entry) => {
  const own = entry.getBoundingClientRect();
  const legend = entry.closest("[data-testid$='viz-layout-legend']").getBoundingClientRect();
  return own.bottom > legend.bottom + 1 || own.right > legend.right + 1;
}).map((entry) => entry.textContent)"""
LEGEND_ENTRY = "[data-testid*='VizLegend series']"


def test_every_alert_is_tested_and_in_the_runbook():
    run("promtool", "check", "config", "cluster.yml", "embedded.yml", cwd=PROMETHEUS)
    run("promtool", "test", "rules", "rules_test.yml", cwd=PROMETHEUS)
    tests = yaml.safe_load((PROMETHEUS / "rules_test.yml").read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    assert {case["alertname"] for case in cases if "exp_alerts" in case} == ALERTS
    assert {case["alertname"] for case in cases if "exp_alerts" not in case} == ALERTS
    runbook = (ROOT / "docs/monitoring.md").read_text()
    assert {alert for alert in ALERTS if alert in runbook} == ALERTS


@pytest.fixture(scope="module")
def packages(pytestconfig):
    return grafana.installed(pytestconfig.cache)


def test_the_dashboards_fit_grafanas_schema(packages):
    dashboards = json.dumps(list(DASHBOARDS.values()), indent=1)
    (packages / "check.ts").write_text(f"{SCHEMA_CHECK}const all: Checked[] = {dashboards};")
    flags = ["--noEmit", "--strict", "--module", "preserve", "--target", "es2022", "--skipLibCheck"]
    run("node", "node_modules/typescript/bin/tsc", *flags, "check.ts", cwd=packages)


def live_through_a_month(system):
    """Enough lists and hits, from pictures and from likes, for every figure to exist."""
    users, community = [f"u{n}" for n in range(1_600)], SimulatedCommunity.generate(10)
    hits = [f"Hit {n}" for n in range(25)]  # they fill the chart, which so misses Low
    for n in range(8):
        system.like(f"fan of hits {n}", *hits)
    for user in ("fan", "second fan", "third fan"):
        system.like(user, "Air", "Low", "Can")
    system.totals([{"user": user, "artist": "Air", "plays": 6} for user in users[10:]])
    for index, user in enumerate(["fan", *users[:9]]):
        system.upload(user, community.avatar(index))
    system.call("POST", "/v1/models")
    step = {"replay": "month", "clock": 100}
    for half in (users[:800], users[800:]):
        visits = [{"user": user, "at": 100} for user in half]
        system.call("POST", "/v1/replay/lists", 204, json=step | {"visits": visits})
    plays = [
        {"user": user, "artist": artist, "listened_at": 200 + 300 * n + start}
        for start, artist, fans in ((0, "Low", users[::4]), (150, "Hit 0", users[::3]))
        for user in fans
        for n in range(6)
    ]
    system.listens(plays)
    system.call("POST", "/v1/replay/lists", 204, json=step | {"clock": 40 * 86_400})
    system.call("PUT", "/v1/mode", json={"mode": "no-pictures"})


def play_the_radio(system):
    """Enough tracks, of every kind and in both groups, for a verdict on skips."""
    rng, now, listens = np.random.default_rng(0), time.time(), []
    for n in range(4_000):
        user, slot = n % 100, SLOTS[rng.integers(len(SLOTS))]
        is_control = user < 20
        source = "popular" if is_control else SOURCES[user % len(SOURCES)]
        label = Label(slot, source, is_control, newcomer=user % 2 == 0)
        skipped = bool(rng.random() < 0.2 + 0.2 * is_control + 0.05 * SLOTS.index(slot))
        listen = {"user": f"u{user}", "artist": "Can", "listened_at": now - 4_000 + n}
        listens.append(listen | {"skipped": skipped, "ticket": label.new_ticket()})
    system.listens(listens)


class History(NamedTuple):
    prometheus: object
    spans: dict  # the seconds in which the system was "empty", and in which it was "busy"
    queries_without_data: list


@pytest.fixture(scope="module")
def history(embedded, tmp_path_factory):
    with prometheus(embedded, tmp_path_factory.mktemp("prometheus")) as running:
        eventually(lambda: running.values("service:firstspin_replicas:count") == [1] * 7)
        eventually(lambda: running.values("max(count_over_time(firstspin_mode[1m])) > 3"))
        start = int(time.time()) - 1
        live_through_a_month(embedded)
        play_the_radio(embedded)
        waiting = [
            target["expr"]
            for dashboard in DASHBOARDS.values()
            for part in [*dashboard["panels"], *dashboard["annotations"]["list"]]
            for target in part.get("targets", [part])
        ]
        assert len(waiting) > 30

        def all_have_data():
            for path in ROUTES:  # a rate needs requests between two scrapes
                embedded.get(path)
            waiting[:] = [query for query in waiting if not running.values(query)]
            return not waiting

        with suppress(AssertionError):  # a test names them
            eventually(all_have_data)
        enough = time.time() + 5  # for a line, rather than a point
        eventually(lambda: running.values(f"max(timestamp(firstspin_mode)) > {enough}"))
        spans = {"empty": (start - 3, start), "busy": (start, int(time.time()))}
        yield History(running, spans, waiting)


def test_every_panel_and_marker_has_data_and_no_alert_fires(history):
    assert history.queries_without_data == []
    eventually(lambda: not history.prometheus.values("ALERTS"))
    for rule in RULES:  # a misspelt metric would keep an alert quiet for ever
        for metric in re.findall(r"[\w:]*firstspin_[\w:]+", rule["expr"]):
            assert history.prometheus.values(metric), metric


@pytest.fixture(scope="module")
def pages(browser, packages, history, tmp_path_factory):
    """Each dashboard, drawn for each span."""
    drawn, pictures = {}, tmp_path_factory.mktemp("dashboards")
    with ExitStack() as stack:
        for (name, dashboard), (when, (start, end)) in product(
            DASHBOARDS.items(), history.spans.items()
        ):
            answers = {
                target["expr"]: history.prometheus.series(
                    target["expr"], end if target.get("instant") else start, end
                )
                for panel in dashboard["panels"]
                for target in panel["targets"]
            }
            page = grafana.drawn(browser, packages, dashboard, answers, start, end)
            drawn[name, when] = stack.enter_context(page)
            drawn[name, when].screenshot(path=pictures / f"{name}-{when}.png", full_page=True)
        yield drawn


def panel(page, title):
    return page.locator(f"[data-panel={json.dumps(title)}]")


def graphs(pages, when):
    return {
        title: graph
        for name in DASHBOARDS
        for title, graph in pages[name, when].evaluate(PLOTTED).items()
    }


def test_gains_and_differences_are_drawn_from_zero(pages, history):
    compared = [
        graph for title, graph in graphs(pages, "busy").items() if re.search("gain|against", title)
    ]
    assert len(compared) >= 6
    assert all(graph["min"] <= 0 <= graph["max"] for graph in compared)
    gain = history.prometheus.values('firstspin_precision_gain_bound{bound="low"}')
    assert min(gain) > 0.1  # so an axis that only fitted the data would leave zero out


def test_an_interval_is_a_band_around_one_line(pages):
    with_interval = [
        graph
        for title, graph in graphs(pages, "busy").items()
        if re.search("over the chart|the control group", title)
    ]
    assert len(with_interval) >= 4
    assert all((graph["bands"], graph["widths"]) == (1, [2, 0, 0]) for graph in with_interval)


def test_a_panel_without_data_says_why_and_is_never_a_blank_grid(pages):
    assert all(graph["widths"] for graph in graphs(pages, "empty").values())
    quality = pages["quality", "empty"]
    assert "It takes 30 days" in panel(quality, "Precision@20").text_content()
    assert "CONTROL_SHARE" in panel(quality, "Discovery: against the control group").text_content()
    for name in DASHBOARDS:
        assert "NaN" not in pages[name, "empty"].locator("main").text_content()


def test_drift_names_its_signals(pages):
    drift = panel(pages["quality", "busy"], "Drift")
    assert drift.inner_text().split() == ["Drift", "discovery", "steady", "precision", "steady"]
    assert drift.get_by_text("discovery").is_visible()


@pytest.mark.parametrize("name", DASHBOARDS)
def test_no_legend_is_clipped(pages, name):
    entries = pages[name, "busy"].locator(LEGEND_ENTRY)
    assert entries.count() >= 10
    assert entries.evaluate_all(CLIPPED) == []


def test_the_latency_panel_shows_the_api_and_not_the_scrapes(pages):
    latency = panel(pages["pipeline", "busy"], "Request latency, p99")
    routes = latency.locator(LEGEND_ENTRY).all_text_contents()
    assert len(routes) == 5
    assert all(" /v1/" in route for route in routes)
