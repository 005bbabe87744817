import json
import time

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from firstspin.service import SERVICES
from firstspin.store.transport.topics import stream_of
from tests.support import firstspin
from tests.support.system import READ_KEY, eventually

READER = {"Authorization": f"Bearer {READ_KEY}"}


def operations(system):
    paths = system.get("/openapi.json")["paths"]
    return [
        (method.upper(), path.replace("{version}", "1").replace("{", "").replace("}", ""))
        for path, methods in paths.items()
        for method in methods
        if path.startswith("/v1/")
    ]


@pytest.mark.parametrize(
    "headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}]
)
def test_every_v1_route_needs_the_key(embedded, headers):
    routes = operations(embedded)
    assert len(routes) > 20
    with httpx.Client(base_url=embedded.url, headers=headers, trust_env=False) as stranger:
        for method, path in [*routes, ("GET", "/%76%31/status")]:
            response = stranger.request(method, path)
            assert (response.status_code, response.json()["status"]) == (401, 401), path


def test_the_read_only_key_cannot_write_or_export(embedded):
    embedded.call("GET", "/v1/users/ann/recommendations", headers=READER)
    embedded.call("POST", "/v1/recommendations/preview", 415, headers=READER)
    writes = [(m, path) for m, path in operations(embedded) if m != "GET" and "preview" not in path]
    for method, path in [*writes, ("GET", "/v1/export"), ("GET", "/v1/dead-letters")]:
        embedded.call(method, path, 403, headers=READER)


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/v1/nothing", 404),
        ("POST", "/v1/users/ann", 405),
        ("GET", "/v1/users/ann/recommendations?n=0", 422),
        ("GET", "/v1/users/ann/radio?n=many", 422),
        ("GET", "/v1/users/%ff", 422),
        ("GET", "/v1/users/%20", 422),
        ("DELETE", f"/v1/users/{'x' * 1001}", 422),
        ("POST", "/v1/listens", 422),
    ],
)
def test_errors_are_problem_details(embedded, method, path, status):
    response = embedded.http.request(method, path)
    assert response.headers["content-type"] == "application/problem+json"
    assert response.status_code == response.json()["status"] == status


def test_one_metrics_page_covers_every_service_and_names_nobody(embedded):
    embedded.like("a-private-name", "Air")
    embedded.profile("a-private-name")
    page = httpx.get(f"{embedded.url}/metrics", trust_env=False).text
    families = list(text_string_to_metric_families(page))
    assert len({family.name for family in families}) == len(families)
    assert {s.labels["service"] for family in families for s in family.samples} == set(SERVICES)
    assert "a-private-name" not in page


def test_logs_are_json_and_name_nobody(embedded):
    log = embedded.folder.with_suffix(".log").read_text()
    started = [json.loads(line).get("services", []) for line in log.splitlines()]
    assert {service for services in started for service in services} == set(SERVICES)
    assert "a-private-name" not in log


def test_status_shows_every_service(embedded):
    eventually(lambda: embedded.get("/v1/status")["ready"])
    status = json.loads(embedded.command("status", "--json").stdout)
    assert [each["service"] for each in status["services"]] == list(SERVICES)


def test_bad_records_are_dead_lettered_and_the_rest_go_on(embedded):
    good = {"user": "bob", "artist": "Air"}
    records = [
        good,
        "{broken",
        good | {"listened_at": time.time() * 2},
        good | {"v": 2},
        [good],
        good,
    ]
    with embedded.redis().pipeline() as together:
        for record in records:
            value = record if isinstance(record, str) else json.dumps(record)
            together.xadd(stream_of("listening-events"), {"k": "bob", "v": value})
        together.xadd(
            stream_of("avatar-uploaded"), {"k": "", "v": '{"user": "bob", "key": "../x"}'}
        )
        together.execute()
    eventually(lambda: embedded.get("/v1/dead-letters")["total"] == 5)
    embedded.listens([good])
    assert embedded.profile("bob")["playcounts"] == {"Air": 3}
    table = embedded.command("dead-letters").stdout
    for reason in ("malformed", "future", "$.v", "got `array`", "relative path"):
        assert reason in table


def test_client_commands_name_what_is_wrong(embedded, tmp_path):
    for env, cause in [
        (embedded.env | {"FIRSTSPIN_API_KEY": "wrong"}, "The key is wrong"),
        ({"FIRSTSPIN_DATA": tmp_path}, "There is no key"),
        ({"FIRSTSPIN_PORT": "eighty"}, "FIRSTSPIN_PORT is not valid"),
    ]:
        result = firstspin("recommend", "ann", env=env, check=False)
        assert (result.returncode, result.stdout) == (1, "")
        assert cause in result.stderr
