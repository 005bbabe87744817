"""What the console's tests share: a small simulated community, and steps in the browser."""

import time

from playwright.sync_api import expect

from firstspin.simulation import SimulatedCommunity
from tests.support.system import KEY

SETTINGS = {"FIRSTSPIN_DEMO": 1, "FIRSTSPIN_NEIGHBORS": 40}
COMMUNITY = SimulatedCommunity.generate(listeners=150, artists=240, picture_signal=1)


def load_community(system, folder):
    COMMUNITY.write(folder)
    people = ["--avatars", folder / "avatars", "--groups", folder / "groups.csv"]
    system.command("replay", folder / "playcounts.tsv", *people)
    system.call("POST", "/v1/models")
    show = {"time": time.time() + 86_400, "venue": "The Cellar"}
    catalog = [
        {"artist": artist, "tracks": ["Side A", "Side B"]}
        | ({} if number % 10 else {"city": "Oslo", "shows": [show]})
        for number, artist in enumerate(COMMUNITY.catalog["artist"])
    ]
    system.call("POST", "/v1/catalog", 204, json=catalog)


def settle(page):
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def be_new(page):
    """The name of the listener, who has given the third sample as their picture."""
    page.goto(f"/#key={KEY}")
    page.get_by_role("link", name="Be a new listener").click()
    expect(page.locator("#outlook h2").first).to_have_text("Your top 10, from the chart")
    page.get_by_role("button", name="Sample picture 3").click()
    expect(page.locator(".offered .tile")).to_have_count(12)
    return page.locator("#newcomer-name a").inner_text()


def press(page, name, **how):
    page.get_by_role("button", name=name, exact=True).click(**how)
    settle(page)
