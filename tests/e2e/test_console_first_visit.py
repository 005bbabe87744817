"""The console of a system that has only just been started: the key, and what is still empty."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from firstspin.simulation import SimulatedCommunity
from tests.support.browser import tab
from tests.support.system import KEY

pytestmark = pytest.mark.slow

SETTINGS = {"FIRSTSPIN_MAX_PICTURE_BYTES": 100_000, "FIRSTSPIN_LOG_LEVEL": "debug"}


@pytest.fixture
def page(browser, embedded):
    with tab(browser, embedded) as page:
        yield page


def choose(page, content):
    page.locator("#file").set_input_files({"name": "me", "mimeType": "", "buffer": content})


def test_the_key_leaves_the_address_and_stays_in_its_tab(page, embedded):
    page.goto(f"/#key={KEY}")
    expect(page.get_by_text("Drop a picture, or choose one")).to_be_visible()
    assert page.url == f"{embedded.url}/"
    page.reload()
    expect(page.get_by_text("Drop a picture, or choose one")).to_be_visible()

    other = page.context.new_page()
    other.goto("/")
    expect(other.get_by_text("The studio is locked.")).to_be_visible()
    assert KEY not in str(page.context.storage_state())
    assert KEY not in embedded.folder.with_suffix(".log").read_text()

    page.get_by_role("button", name="Forget the key").click()
    expect(page.get_by_text("The studio is locked.")).to_be_visible()


def test_a_wrong_key_is_asked_for_again(page):
    page.goto("/#key=wröng☃")
    expect(page.get_by_role("alert")).to_contain_text("That key is wrong.")
    expect(page.locator("#door")).not_to_contain_text("demo")
    page.keyboard.type(KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Drop a picture, or choose one")).to_be_visible()


def test_only_the_static_files_are_open_and_they_carry_the_policy(embedded):
    with httpx.Client(base_url=embedded.url, trust_env=False) as anyone:
        for path in ("/", "/console/index.html", "/console/js/main.js"):
            policy = anyone.get(path).raise_for_status().headers["content-security-policy"]
            assert "default-src 'none'" in policy
            assert "unsafe" not in policy
        for path in (
            "console",
            "console/samples/0",
            "console/taste?user=a",
            "console/listeners",
            "users/a/avatar",
        ):
            assert anyone.get(f"/v1/{path}").status_code == 401


def test_empty_views_say_what_to_do_and_nothing_is_called_simulated(page, embedded):
    page.goto(f"/#key={KEY}")
    expect(page.get_by_text("Drop a picture to see its Top-20")).to_be_visible()
    expect(page.locator("#empty")).to_be_in_viewport()
    expect(page.locator("#empty code")).to_have_text(["firstspin replay FILE", "firstspin demo"])
    expect(page.locator("#simulated")).to_be_hidden()
    embedded.call("GET", "/v1/console/samples/0", 404)

    choose(page, SimulatedCommunity.generate(1).avatar(0))
    expect(page.locator("#playlist")).to_contain_text("firstspin replay")

    page.get_by_role("link", name="Tune in to a listener").click()
    expect(page.get_by_text("Who is listening?")).to_be_visible()
    page.get_by_label("Listener's name").fill("nobody")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nobody is called “nobody”.")).to_be_visible()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"a shopping list", "not a picture"), (bytes(100_001), "limit of 0.1 MB")],
    ids=["text", "too large"],
)
def test_a_bad_picture_is_explained(page, content, cause):
    page.goto(f"/#key={KEY}")
    expect(page.get_by_text("Drop a picture, or choose one")).to_be_visible()
    choose(page, content)
    expect(page.get_by_role("alert")).to_have_text(re.compile(f"{cause}.*Try another picture"))


def test_a_dropped_folder_is_called_one(page, tmp_path):
    page.goto(f"/#key={KEY}")
    expect(page.get_by_text("Drop a picture, or choose one")).to_be_visible()
    devtools = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 99, "y": 300, "data": dragged})
    expect(page.get_by_role("alert")).to_contain_text("That is a folder")


def test_a_new_listener_of_an_empty_system_is_told_what_to_run(page):
    page.goto(f"/#key={KEY}")
    page.get_by_role("link", name="Be a new listener").click()
    page.get_by_role("button", name="Go on without a picture").click()
    expect(page.locator("#stage")).to_contain_text("firstspin replay")
    page.get_by_role("button", name="Start the radio").click()
    expect(page.get_by_text("Nothing can play.")).to_be_visible()


@pytest.mark.parametrize("width", [390, 1024, 1400])
def test_off_air_is_in_sight_at_any_width(browser, embedded, width):
    with tab(browser, embedded, viewport={"width": width, "height": 600}) as page:
        page.goto(f"/#key={KEY}")
        expect(page.get_by_text("On air")).to_be_attached()
        page.context.set_offline(True)
        expect(page.get_by_text("Off air")).to_be_in_viewport(ratio=1)


def test_the_health_strip_shows_no_data_as_such_and_recovers_from_an_outage(page, embedded):
    page.goto(f"/#key={KEY}")
    health = page.get_by_role("contentinfo")
    services = [each["service"] for each in embedded.get("/v1/status")["services"]]
    expect(health.get_by_role("listitem")).to_have_text([f"{name} 0" for name in services])
    expect(health.locator(".precision")).to_contain_text("No list has been scored yet")
    expect(health.locator(".drift")).to_contain_text("No data")

    page.context.set_offline(True)
    expect(health).to_contain_text("Check that firstspin is running.")
    page.context.set_offline(False)
    expect(health).to_contain_text("On air")


@pytest.mark.parametrize("signal", ["precision", "discovery"])
def test_the_health_strip_shows_drift_and_a_score_of_zero(page, embedded, signal):
    # Real drift takes a long replay, which the monitor's own tests do.
    quality = embedded.get("/v1/quality") | {"drift": "drifting"}
    quality[signal] |= {"served": 0.0, "popular": 0.125, "lists": 900}
    page.route("**/v1/quality", lambda route: route.fulfill(json=quality))
    page.goto(f"/#key={KEY}")
    expect(page.locator(".precision")).to_contain_text("0.000 chart 0.125")
    expect(page.locator(".precision h2")).to_have_text(f"{signal.title()} against the chart")
    expect(page.locator(".drift")).to_contain_text("Drifting")
