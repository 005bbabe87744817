"""The dashboards and alert rules, with a real Prometheus that scrapes a running system."""

import json
import math
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

import httpx
import pytest
import yaml

from firstspin.simulation import SimulatedCommunity
from tests.support import ROOT, require
from tests.support.system import eventually

SETTINGS = {"FIRSTSPIN_CONTROL_SHARE": 0.2}
PROMETHEUS = ROOT / "infra/prometheus"
DASHBOARDS = [json.loads(file.read_text()) for file in ROOT.glob("infra/grafana/dashboards/*")]
RULES = [
    rule
    for group in yaml.safe_load((PROMETHEUS / "rules.yml").read_text())["groups"]
    for rule in group["rules"]
]
ALERTS = {rule["alert"] for rule in RULES if "alert" in rule}

# Grafana publishes its schema as TypeScript. JSON spells an enum's member as its value.
SCHEMA_PACKAGES = ["@grafana/schema@13.2.3", "typescript@5.9.3"]
SCHEMA_CHECK = """
import type { Dashboard, Panel, AnnotationQuery } from "@grafana/schema";
import type * as stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as timeseries from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";
type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]?: Json<T[K]> } : T;
type Of<Type, Options> = Omit<Panel, "type" | "options"> & { type: Type; options: Options };
type Annotation = AnnotationQuery & { expr: string; step: string; titleFormat: string };
type Checked = Json<Omit<Dashboard, "panels" | "annotations"> & {
  annotations: { list: Annotation[] };
  panels: (Of<"stat", stat.Options> | Of<"timeseries", timeseries.Options>)[];
}>;
"""  # noqa: E501


def run(*command, cwd=None):
    require(shutil.which(command[0]), f"{command[0]} is not installed")
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_alert_is_tested_and_in_the_runbook():
    run("promtool", "check", "config", "cluster.yml", "embedded.yml", cwd=PROMETHEUS)
    run("promtool", "test", "rules", "rules_test.yml", cwd=PROMETHEUS)
    tests = yaml.safe_load((PROMETHEUS / "rules_test.yml").read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    assert {case["alertname"] for case in cases if "exp_alerts" in case} == ALERTS
    assert {case["alertname"] for case in cases if "exp_alerts" not in case} == ALERTS
    runbook = (ROOT / "docs/monitoring.md").read_text()
    assert {alert for alert in ALERTS if alert in runbook} == ALERTS


def test_the_dashboards_fit_grafanas_schema(tmp_path):
    run("npm", "install", "--prefix", tmp_path, "--ignore-scripts", "--no-audit", *SCHEMA_PACKAGES)
    source = f"{SCHEMA_CHECK}const dashboards: Checked[] = {json.dumps(DASHBOARDS, indent=1)};"
    (tmp_path / "check.ts").write_text(source)
    flags = ["--noEmit", "--strict", "--module", "preserve", "--target", "es2022", "--skipLibCheck"]
    run("node", "node_modules/typescript/bin/tsc", *flags, "check.ts", cwd=tmp_path)


@contextmanager
def prometheus(system, folder):
    """Yields a function from a query to its values. The configuration is the one for `up`."""
    require(shutil.which("prometheus"), "prometheus is not installed")
    config = yaml.safe_load((PROMETHEUS / "embedded.yml").read_text())
    del config["alerting"]
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(PROMETHEUS / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"][0]["targets"] = [system.url.split("//")[1]]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def values(query):
        params = {"query": query.replace("$__rate_interval", "10m")}
        try:
            answer = httpx.get(f"http://{address}/api/v1/query", params=params, trust_env=False)
        except httpx.TransportError:
            return []
        series = answer.json()["data"]["result"] if answer.is_success else []
        return [value for each in series if math.isfinite(value := float(each["value"][1]))]

    # Debian's build would otherwise use the machine's own configuration and data.
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command += [f"--web.listen-address={address}", "--log.level=warn"]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            yield values
        finally:
            process.terminate()


def live_through_a_month(system):
    """Enough lists and hits, from pictures and from likes, for every figure to exist."""
    users, community = [f"u{n}" for n in range(1_600)], SimulatedCommunity.generate(10)
    system.like("fan", "Air", "Low", "Can")
    system.totals([{"user": user, "artist": "Air", "plays": 6} for user in users[10:]])
    for index, user in enumerate(["fan", *users[:9]]):
        system.upload(user, community.avatar(index))
    system.call("POST", "/v1/models")
    step = {"replay": "month", "clock": 100}
    for half in (users[:800], users[800:]):
        visits = [{"user": user, "at": 100} for user in half]
        system.call("POST", "/v1/replay/lists", 204, json=step | {"visits": visits})
    plays = [
        {"user": user, "artist": "Low", "listened_at": 200 + n}
        for user in users[::2]
        for n in range(6)
    ]
    system.listens(plays)
    system.call("POST", "/v1/replay/lists", 204, json=step | {"clock": 40 * 86_400})
    system.call("PUT", "/v1/mode", json={"mode": "no-pictures"})


def test_every_panel_and_marker_has_data_and_no_alert_fires(embedded, tmp_path):
    queries = [
        target["expr"]
        for dashboard in DASHBOARDS
        for part in [*dashboard["panels"], *dashboard["annotations"]["list"]]
        for target in part.get("targets", [part])
    ]
    assert len(queries) > 30
    with prometheus(embedded, tmp_path) as values:
        eventually(lambda: values("service:firstspin_replicas:count") == [1] * 7)
        live_through_a_month(embedded)
        for query in queries:
            try:
                eventually(lambda query=query: values(query))
            except AssertionError:
                pytest.fail(f"no data for {query}")
        eventually(lambda: not values("ALERTS"))
        for rule in RULES:  # a misspelt metric would keep an alert quiet for ever
            for metric in re.findall(r"[\w:]*firstspin_[\w:]+", rule["expr"]):
                assert values(metric), metric
