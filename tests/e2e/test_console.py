"""An operator's view of pictures and listeners in the console, in a real browser."""

import re
import time
import zlib
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from firstspin.store.transport.topics import stream_of
from tests.support import console
from tests.support.browser import tab
from tests.support.console import COMMUNITY, be_new, press, settle
from tests.support.system import KEY, READ_KEY, eventually, names

pytestmark = pytest.mark.slow

SETTINGS = console.SETTINGS
SERVED = stream_of("recommendations-served")
MARKUP = "<img src=x onerror=alert(1)></li><b>&amp; #?%+"
DROP = """bytes => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], "me.jpg"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def radio(embedded, tmp_path_factory):
    console.load_community(embedded, tmp_path_factory.mktemp("community"))
    return embedded


@pytest.fixture
def page(browser, radio):
    with tab(browser, radio) as page:
        yield page


@pytest.fixture
def newcomer(radio, request):
    """A listener who has a picture, and nothing else."""
    user = f"new-{zlib.crc32(request.node.name.encode())}"
    radio.upload(user, COMMUNITY.newcomer("soul", seed=request.node.location[1]))
    return user


def tune_in(page, user, key=KEY):
    page.goto(f"/#key={key}")
    page.goto(f"/#listener={quote(user, safe='')}")
    expect(page.get_by_role("heading", level=1)).to_have_text(user)


def button(page, panel, name):
    return page.locator(f".panel.{panel}").get_by_role("button", name=name, exact=True)


def artists(page, panel):
    return page.locator(f".panel.{panel} .artist")


def point_away(page):
    page.mouse.move(0, 0)


def spot_of(control):
    control.scroll_into_view_if_needed()
    box = control.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def stage(page):
    return page.locator(".stages [aria-current]")


def test_the_demo_opens_on_a_sample_and_others_are_one_click_away(page):
    page.goto(f"/#key={KEY}")
    expect(page.get_by_text("Simulated community", exact=True)).to_be_visible()
    expect(page.locator(".own .artist")).to_have_count(20)
    first = page.locator(".own .artist").all_inner_texts()

    page.get_by_role("button", name="Sample picture 2").click()
    expect(page.locator(".own .artist")).not_to_have_text(first)

    page.get_by_role("link", name="Tune in to a listener").click()
    expect(page.locator("#presets a")).to_have_text(["sim-00042", "sim-00007"])
    page.get_by_role("link", name="sim-00042").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("sim-00042")


def test_a_dropped_picture_shows_its_evidence_and_its_list_beside_the_chart(page, radio):
    picture = COMMUNITY.newcomer("metal")
    preview = radio.call("POST", "/v1/recommendations/preview?explain=true", content=picture)
    chart = [item["artist"] for item in preview["chart"]]
    finds = [artist for artist in names(preview) if artist not in chart]
    writes = set()
    page.on("request", lambda request: request.method == "GET" or writes.add(request.url))
    page.goto(f"/#key={KEY}")
    expect(page.locator(".own .artist")).to_have_count(20)

    page.evaluate(DROP, list(picture))

    assert 0 < len(finds) < 20
    expect(page.locator(".own .artist")).to_have_text(names(preview))
    expect(page.locator(".chart .artist")).to_have_text(chart)
    expect(page.locator(".own .find .artist")).to_have_text(finds)
    expect(page.locator(".cables path")).to_have_count(20 - len(finds))
    expect(page.locator(".palette span")).to_have_count(len(preview["palette"]))
    expect(page.locator(".guess")).to_have_text(f"Guessed group {preview['guessed_group']}")
    expect(page.locator(".timing")).to_have_text(re.compile(r"Ready in \d+ ms"))
    expect(page.locator(".neighbors img")).to_have_count(24)
    expect(page.locator(".neighbors img").first).not_to_have_js_property("naturalWidth", 0)
    assert writes == {f"{radio.url}/v1/recommendations/preview?explain=true"}

    page.locator(".neighbors a").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(preview["neighbors"][0]["user"])


def test_a_listener_is_shown_as_the_api_has_them(page, radio):
    user = "sim-00003"
    profile = radio.call("PATCH", f"/v1/users/{user}", json={"city": "Oslo"})
    tune_in(page, user)

    listed = radio.recommendations(user)["items"]
    expect(artists(page, "list")).to_have_text([item["artist"] for item in listed])
    expect(page.locator(".list .reason")).to_have_text([item["reason"] for item in listed])
    expect(artists(page, "liked")).to_have_text(profile["liked"])
    counts = [f"{profile['playcounts'][artist]:,} plays" for artist in profile["liked"]]
    expect(page.locator(".liked .plays")).to_have_text(counts)
    expect(artists(page, "local")).to_have_text(
        names(radio.recommendations(user, city="Oslo", n=5))
    )
    queue = radio.get(f"/v1/users/{user}/radio", n=7)
    expect(page.locator(".queue .reason")).to_have_text(names(queue))
    expect(page.locator(".shows")).to_contain_text("The Cellar")
    expect(page.locator(".nameplate img")).to_be_visible()


def test_six_plays_from_the_keyboard_make_a_like(page, radio, newcomer):
    artist = names(radio.recommendations(newcomer))[0]
    tune_in(page, newcomer)
    expect(stage(page)).to_have_text("Their picture")

    page.get_by_role("button", name="Delete listener").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(stage(page)).to_have_text("Their listening")
    button(page, "near", f"Play {artist}").focus()
    for plays in range(1, 6):
        expect(page.locator(".near .progress")).to_have_text(f"{plays}/6")
        page.keyboard.press("Enter")

    expect(artists(page, "liked")).to_have_text([artist])
    expect(button(page, "list", f"Play {artist}")).to_have_count(0)
    assert radio.profile(newcomer)["playcounts"] == {artist: 6}


def test_a_dislike_can_be_taken_back(page, radio, newcomer):
    before = names(radio.recommendations(newcomer))
    tune_in(page, newcomer)

    button(page, "list", f"Dislike {before[0]}").click()
    expect(artists(page, "disliked")).to_have_text(before[:1])
    point_away(page)
    expect(button(page, "list", f"Play {before[0]}")).to_have_count(0)
    expect(page.locator(".list .row").first).to_be_focused()

    button(page, "disliked", f"Stop disliking {before[0]}").click()
    expect(artists(page, "list")).to_have_text(before)


@pytest.mark.parametrize("panel", ["list", "queue"])
@pytest.mark.parametrize("device", ["mouse", "touch"])
def test_six_presses_on_one_spot_reach_one_artist(browser, radio, newcomer, panel, device):
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True}
    with tab(browser, radio, **phone if device == "touch" else {}) as page:
        page.clock.install()
        tune_in(page, newcomer)
        play = page.locator(f".panel.{panel} .play").nth(2)
        artist, spot = play.get_attribute("aria-label").removeprefix("Play "), spot_of(play)
        # However slow the machine, the taps are in quick succession by the page's clock.
        page.clock.pause_at(time.time() + 5)
        for _ in range(6):
            (page.touchscreen.tap if device == "touch" else page.mouse.click)(*spot)
            settle(page)
        assert radio.profile(newcomer)["playcounts"] == {artist: 6}

        page.clock.resume()
        if device == "mouse":
            point_away(page)
        expect(artists(page, "list")).to_have_text(names(radio.recommendations(newcomer)))


@pytest.mark.parametrize("device", ["mouse", "keyboard"])
def test_a_second_press_of_dislike_hits_nobody_else(page, radio, newcomer, device):
    artist = names(radio.recommendations(newcomer))[1]
    tune_in(page, newcomer)
    dislike = button(page, "list", f"Dislike {artist}")
    spot = spot_of(dislike)
    dislike.focus()
    for _ in range(2):
        page.mouse.click(*spot) if device == "mouse" else page.keyboard.press("Enter")
        settle(page)
    assert radio.profile(newcomer)["dislikes"] == [artist]


def test_a_press_shows_that_it_is_pending(page, newcomer):
    held = []
    page.route("**/v1/listens*", lambda route: held.append(route))
    tune_in(page, newcomer)
    with page.expect_request("**/v1/listens*"):
        page.locator(".list .play").first.click()
    expect(page.locator("[aria-busy=true]")).to_have_count(1)
    expect(page.locator(".list .play").first).to_have_attribute("aria-busy", "true")
    held[0].continue_()
    settle(page)


@pytest.mark.parametrize("control", ["play", "dislike"])
def test_a_press_in_a_stale_tab_brings_no_deleted_listener_back(page, radio, newcomer, control):
    page.route("**/v1/events*", lambda route: route.abort())
    tune_in(page, newcomer)
    radio.call("DELETE", f"/v1/users/{newcomer}", 204)
    page.locator(f".list .{control}").first.click()
    expect(page.locator("#toast")).to_contain_text("This listener no longer exists.")
    expect(page.get_by_text("Nobody is called")).to_be_visible()
    radio.call("GET", f"/v1/users/{newcomer}", 404)


@pytest.mark.parametrize("panel", ["queue", "local", "shows", "near", "liked"])
def test_dislike_is_in_every_panel(page, radio, newcomer, panel):
    radio.call("PATCH", f"/v1/users/{newcomer}", json={"city": "Oslo"})
    radio.like(newcomer, "A favourite")
    radio.listens([{"user": newcomer, "artist": "Heard once"}])
    tune_in(page, newcomer)
    dislike = page.locator(f".panel.{panel} .dislike").first
    artist = dislike.get_attribute("aria-label").removeprefix("Dislike ")
    dislike.click()
    settle(page)
    assert radio.profile(newcomer)["dislikes"] == [artist]


def test_visitors_are_not_called_local_and_shows_keep_their_own_clock(browser, radio, newcomer):
    times = ["2099-01-22", "2099-01-23T00:30+09:00", "2099-01-25T02:00Z"]
    shows = [{"time": each, "city": "Nara", "venue": "Hall"} for each in times]
    visitor = {"artist": names(radio.recommendations(newcomer))[0], "city": "Oslo", "shows": shows}
    radio.call("POST", "/v1/catalog", 204, json=[visitor])
    radio.call("PATCH", f"/v1/users/{newcomer}", json={"city": "Nara"})
    with tab(browser, radio, timezone_id="America/Chicago") as page:
        tune_in(page, newcomer)
        expect(page.locator(".shows time")).to_have_text(["Jan 22", "Jan 23", "Jan 24"])
        clocks = ["Hall", "12:30 AM · Hall", "8:00 PM · Hall"]
        expect(page.locator(".shows .reason")).to_have_text(clocks)
        expect(artists(page, "local")).to_have_text([visitor["artist"]])
        expect(page.locator(".panel.local h2")).to_have_text("From or playing in Nara")
        assert "local" not in page.locator("#listener").inner_text().lower()


def test_listeners_are_found_by_part_of_their_name(page, radio):
    rows = [{"user": user} for user in ("Roxanne", "anne-marie", "Anne", "Annex", MARKUP)]
    radio.call("PATCH", "/v1/users", 204, json=rows)
    radio.call("DELETE", "/v1/users/Annex", 204)
    tune_in(page, "sim-00042")
    search, found = page.get_by_label("Listener's name"), page.locator("#found a")
    search.fill("onerror")
    expect(found).to_have_text([MARKUP])
    search.fill("no such name")
    expect(page.locator("#found")).to_have_text("No listener's name has that in it.")
    search.fill("anne")
    expect(found).to_have_text(["Anne", "anne-marie", "Roxanne"])
    found.last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Roxanne")


@pytest.mark.parametrize("mode", ["no-pictures", "chart"])
def test_a_picture_is_not_blamed_when_pictures_are_off(page, radio, request, mode):
    request.addfinalizer(lambda: radio.call("PUT", "/v1/mode", json={"mode": "normal"}))
    radio.call("PUT", "/v1/mode", json={"mode": mode})
    page.goto(f"/#key={KEY}")
    expect(page.locator(".verdict")).to_contain_text("Pictures are turned off")


def test_a_like_from_elsewhere_changes_the_list_live(page, radio, newcomer):
    tune_in(page, newcomer)
    artist = artists(page, "list").first.inner_text()
    radio.like(newcomer, artist)
    expect(artists(page, "liked")).to_have_text([artist])
    expect(artists(page, "list")).to_have_text(names(radio.recommendations(newcomer)))


def test_looking_at_a_listener_does_not_count_as_serving_them(page, radio, newcomer):
    radio.call("PATCH", f"/v1/users/{newcomer}", json={"city": "Oslo"})

    def lists_served_up_to(marker):
        radio.recommendations(marker)
        with radio.redis() as redis:
            eventually(lambda: marker in str(redis.xrevrange(SERVED, count=1)))
            return redis.xinfo_stream(SERVED)["entries-added"]

    before = lists_served_up_to("first-marker")
    tune_in(page, newcomer)
    assert lists_served_up_to("second-marker") == before + 1


def test_deleting_asks_first(page, radio, newcomer):
    tune_in(page, newcomer)
    page.get_by_role("button", name="Delete listener").click()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    radio.profile(newcomer)

    page.get_by_role("button", name="Delete listener").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text(f"{newcomer} was deleted.")).to_be_visible()
    expect(page.locator(".nameplate")).to_have_count(0)
    radio.call("GET", f"/v1/users/{newcomer}", 404)


def test_namesakes_are_told_apart(page, radio):
    rows = [{"user": "twins", "artist": "Nirvana", "artist_id": id} for id in ("us", "us", "uk")]
    radio.listens(rows)
    tune_in(page, "twins")
    button(page, "near", "Play Nirvana").last.click()
    expect(page.locator(".near .progress")).to_have_text(["2/6", "2/6"])
    assert radio.profile("twins")["playcounts"] == {"Nirvana (us)": 2, "Nirvana (uk)": 2}


def test_a_read_only_key_shows_everything_and_offers_no_change(page, radio):
    tune_in(page, "sim-00042", READ_KEY)
    expect(page.get_by_text("Read-only key", exact=True)).to_be_visible()
    expect(artists(page, "list")).to_have_count(20)
    expect(page.locator("#listener button")).to_have_count(0)

    page.get_by_label("Listener's name").fill("sim")
    expect(page.locator("#found")).to_contain_text("enter a listener's exact name")
    radio.call("GET", "/v1/console/listeners", 403, headers={"Authorization": f"Bearer {READ_KEY}"})
    page.get_by_role("link", name="Be a new listener").click()
    expect(page.get_by_text("This needs the full key.")).to_be_visible()


def test_markup_in_names_stays_text(page, radio):
    radio.listens([{"user": MARKUP, "artist": MARKUP, "track": MARKUP}])
    radio.call("PATCH", "/v1/users", 204, json=[{"user": MARKUP, "group": MARKUP, "city": MARKUP}])
    tune_in(page, MARKUP)
    expect(artists(page, "near")).to_have_text([MARKUP])

    button(page, "near", f"Play {MARKUP}").click()
    expect(page.locator("#toast")).to_have_text(f"Played {MARKUP}.")
    expect(page.locator(".facts")).to_contain_text(MARKUP)
    expect(page.locator("#listener :is(img, b), #toast :is(img, b)")).to_have_count(0)
    assert radio.profile(MARKUP)["playcounts"] == {MARKUP: 2}


def test_nothing_overflows_a_phone_even_with_long_names(browser, radio):
    long = "W" * 300
    radio.listens([{"user": long, "artist": long}])
    radio.call("PATCH", "/v1/users", 204, json=[{"user": long, "group": long, "city": long}])
    with tab(browser, radio, viewport={"width": 340, "height": 700}) as page:
        tune_in(page, long)
        assert page.locator("html").evaluate("html => html.scrollWidth") == 340
        page.get_by_role("link", name="Try a picture").click()
        expect(page.locator(".own .artist")).to_have_count(20)
        assert page.locator("html").evaluate("html => html.scrollWidth") == 340
        be_new(page)
        assert page.locator("html").evaluate("html => html.scrollWidth") == 340
        press(page, "Start the radio")
        assert page.locator("html").evaluate("html => html.scrollWidth") == 340
