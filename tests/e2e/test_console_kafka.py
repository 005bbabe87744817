"""The console's health strip, on services that are processes of their own on a real broker."""

import pytest
from playwright.sync_api import expect

from firstspin.service import SERVICES
from tests.support.browser import tab
from tests.support.cluster import cluster
from tests.support.system import KEY

pytestmark = pytest.mark.kafka


def test_the_health_strip_follows_services_that_stop_and_come_back(browser, kafka, tmp_path):
    phone = {"width": 390, "height": 700}
    with cluster(tmp_path / "data", kafka) as system, tab(browser, system, viewport=phone) as page:
        page.goto(f"/#key={KEY}")
        health, caught_up = page.get_by_role("contentinfo"), [f"{name} 0" for name in SERVICES]
        expect(health).to_contain_text("On air")
        expect(health.get_by_role("listitem")).to_have_text(caught_up)

        workers = system.process_of("listening")
        workers.stop()
        system.call("POST", "/v1/listens", 202, json=[{"user": "ann", "artist": "Air"}])
        expect(health.get_by_text("Degraded")).to_be_in_viewport()
        expect(health).to_contain_text("listening down")

        workers.start()
        workers.wait_until_ready()
        expect(health).to_contain_text("On air")
        expect(health.get_by_role("listitem")).to_have_text(caught_up)
