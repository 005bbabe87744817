"""Each of the console's views, once, in Firefox."""

import pytest

from tests.support.browser import firefox
from tests.support.plain import picture
from tests.support.system import KEY, eventually

pytestmark = pytest.mark.slow

ARTISTS = ["Air", "Low", "Can", "Yes", "Ash"]


def test_every_view_works_in_firefox(embedded, tmp_path):
    catalog = [{"artist": artist, "tracks": ["Side A", "Side B"]} for artist in ARTISTS]
    embedded.call("POST", "/v1/catalog", 204, json=catalog)
    for number in range(3):
        embedded.like(f"fan-{number}", *ARTISTS)
        embedded.upload(f"fan-{number}", picture(number))
    (file := tmp_path / "me.png").write_bytes(picture(9))

    with firefox(tmp_path) as page:

        def find(selector):
            return page.find_element("css selector", selector)

        def press(text):
            control = f"//*[self::a or self::button][contains(., '{text}') or @aria-label='{text}']"
            page.find_element("xpath", control).click()

        def shows(selector, text):
            script = "return document.querySelector(arguments[0])?.textContent ?? ''"
            eventually(lambda: text in page.execute_script(script, [selector]))

        page.navigate(f"{embedded.url}/#key={KEY}")
        shows("#health", "On air")
        find("#file").send_keys(str(file))
        find(".neighbors a:nth-child(3) img")
        shows(".own", "Low")

        press("Be a new listener")
        find("#stage input").send_keys(str(file))
        press("Low")
        shows("#changes", "You picked Low.")
        press("Start the radio")
        shows(".now h1", "Side")
        find("#stage[aria-busy=false]")
        press("Skip")
        shows("#changes", "You skipped “Side")
        user = find("#newcomer-name a").text

        press("Tune in to a listener")
        shows("#listener", "Who is listening?")
        find("#user").send_keys("console")
        find("#found a").click()
        press("Play Air")
        shows(".near .progress", "1/6")
    assert embedded.profile(user)["playcounts"] == {"Air": 1}
