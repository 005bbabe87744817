"""The console's "Be a new listener" in a real browser: a picture, picks, then the radio."""

import pytest
from playwright.sync_api import expect

from tests.support import console
from tests.support.browser import tab
from tests.support.console import COMMUNITY, be_new, press
from tests.support.system import names

pytestmark = pytest.mark.slow

SETTINGS = console.SETTINGS


@pytest.fixture(scope="module")
def radio(embedded, tmp_path_factory):
    console.load_community(embedded, tmp_path_factory.mktemp("community"))
    return embedded


@pytest.fixture
def page(browser, radio):
    with tab(browser, radio) as page:
        yield page


def test_a_new_listener_gives_a_picture_and_picks(page, radio):
    user, latest = be_new(page), page.locator("#changes li").first
    expect(latest).to_contain_text("Your list now comes from your picture.")
    assert radio.profile(user)["avatar_status"] == "ready"

    offered, screens = page.locator(".offered .artist"), []
    for number in (1, 2, 3):
        expect(page.get_by_text(f"Screen {number} of 3")).to_be_visible()
        screens.append(offered.all_inner_texts())
        before = names(radio.recommendations(user, n=10))
        offered.first.click()
        expect(latest).to_contain_text(f"You picked {screens[-1][0]}.")
        after = names(radio.recommendations(user, n=10))
        expect(page.locator("#outlook .list .artist")).to_have_text(after)
        came = [artist for artist in after if artist not in before]
        expect(page.locator("#outlook .find .artist")).to_have_text(came)
        if came:
            expect(latest).to_contain_text(f"Into your top 10: {came[0]}")
        if number < 3:
            press(page, "Next screen", click_count=2)
    shown = {artist for screen in screens for artist in screen}
    assert len(shown) == 36

    wanted = next(artist for artist in COMMUNITY.catalog["artist"] if artist not in shown)
    page.get_by_label("Search for an artist").fill(wanted)
    page.locator(".found .tile").get_by_text(wanted, exact=True).click()
    offered.first.click()
    expect(latest).to_contain_text(f"You took back {screens[2][0]}.")
    assert set(radio.profile(user)["picks"]) == {screens[0][0], screens[1][0], wanted}


def test_a_new_listener_plays_skips_and_gives_thumbs(page, radio):
    user, latest = be_new(page), page.locator("#changes li").first
    press(page, "Start the radio")

    def served():
        return radio.get(f"/v1/users/{user}/radio/served")["items"]

    def now_playing():
        track = served()[0]
        expect(page.locator(".now h1")).to_have_text(track["track"])
        expect(page.locator(".now .by")).to_have_text(track["artist"])
        expect(page.locator(".why bdi")).to_have_text(track["reason"])
        return track

    first = now_playing()
    press(page, "Thumb up")
    expect(page.get_by_role("button", name="Thumb up")).to_have_attribute("aria-pressed", "true")
    press(page, "Play to the end")
    expect(latest).to_contain_text(f"You played “{first['track']}” by {first['artist']}.")
    now_playing()
    press(page, "Skip", click_count=2, delay=100)
    third = now_playing()
    press(page, "Thumb down")

    assert [each["outcome"] for each in served()] == ["open", "skipped", "skipped", "played"]
    assert radio.profile(user)["playcounts"] == {first["artist"]: 1}
    tracks = radio.get(f"/v1/users/{user}/tracks", n=1000)["items"]
    assert (third["artist"], third["track"]) not in [(t["artist"], t["track"]) for t in tracks]

    page.reload()
    expect(page.locator(".now .by")).to_be_visible()
    page.get_by_role("button", name="Delete and start again").click()
    expect(page.get_by_role("button", name="Go on without a picture")).to_be_visible()
    radio.call("GET", f"/v1/users/{user}", 404)


def test_a_new_listener_who_was_deleted_elsewhere_stays_deleted(page, radio):
    user = be_new(page)
    radio.call("DELETE", f"/v1/users/{user}", 204)
    page.locator(".offered .tile").first.click()
    expect(page.locator("#newcomer-error")).to_contain_text("no longer exists")
    press(page, "Start the radio")
    expect(page.locator("#newcomer-error")).to_contain_text("no longer exists")
    radio.call("GET", f"/v1/users/{user}", 404)
