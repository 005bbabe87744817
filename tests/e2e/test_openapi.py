import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import tab
from tests.support.plain import picture
from tests.support.system import KEY

pytestmark = pytest.mark.slow


def test_generated_requests_find_no_server_error(embedded, tmp_path):
    embedded.like("0", "0", "Air")
    embedded.upload("0", picture(1))
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{embedded.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {KEY}", "--checks", "not_a_server_error"),
        *("--checks", "response_schema_conformance", "--phases", "coverage,fuzzing"),
        *("--exclude-path", "/v1/events"),  # it never ends
        *("--max-examples", "15", "--seed", "0", "--request-timeout", "120"),
        *("--suppress-health-check", "all"),
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr
    assert "Traceback" not in embedded.folder.with_suffix(".log").read_text()


def test_each_operation_has_a_short_name_of_its_own(embedded):
    paths = embedded.get("/openapi.json")["paths"]
    names = [operation["operationId"] for path in paths.values() for operation in path.values()]
    assert "upload_avatar" in names
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[a-z]+(_[a-z]+){0,3}", name) for name in names), names


def test_the_docs_page_works_and_loads_nothing_from_another_site(embedded, browser):
    assert "https://" not in embedded.http.get("/docs").text
    with tab(browser, embedded) as page:
        page.goto("/docs")
        page.get_by_role("button", name="Authorize").click()
        page.get_by_role("textbox").fill(KEY)
        page.get_by_role("button", name="Apply credentials").click()
        page.get_by_role("button", name="Close", exact=True).last.click()
        page.get_by_text("/v1/status").click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"services"')
