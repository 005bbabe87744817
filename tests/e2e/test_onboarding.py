"""The onboarding route, on a small radio that grows from nothing."""

import pytest

from tests.support.system import names

SETTINGS = {"FIRSTSPIN_PLAYABLE_ONLY": "true"}
POP, JAZZ = [f"Pop {n}" for n in range(8)], [f"Jazz {n}" for n in range(8)]


def screen(system, user="newcomer", **params):
    return names(system.get(f"/v1/users/{user}/onboarding", **params))


def add_fans(system, scene, count):
    """Each likes six of the scene's artists, and one that the radio cannot play."""
    system.totals(
        [
            {"user": f"{scene[0]} fan {fan}", "artist": artist, "plays": 6}
            for fan in range(count)
            for artist in [*(scene * 2)[fan % 8 :][:6], "Unplayable"]
        ]
    )


@pytest.fixture(scope="module")
def growth(embedded):
    """The first screen with nothing known, with a catalogue, with pop's fans and with jazz's."""
    screens = [screen(embedded, n=4)]
    entries = [{"artist": name, "artist_id": f"id-{name}"} for name in JAZZ + POP]
    embedded.http.post("/v1/catalog", json=entries).raise_for_status()
    screens.append(screen(embedded, n=4))
    for scene, count in (POP, 40), (JAZZ, 24):
        add_fans(embedded, scene, count)
        screens.append(screen(embedded, n=4))
    return screens


@pytest.fixture
def radio(embedded, growth):
    return embedded


def test_screens_follow_a_young_radio_at_once(growth):
    empty, catalogued, with_pop, with_both = map(set, growth)
    assert (empty, len(catalogued)) == (set(), 4)
    assert with_pop < set(POP)
    assert with_both & set(POP)
    assert with_both & set(JAZZ)


def test_a_pick_draws_the_next_screen_to_its_scene(radio):
    radio.call("PUT", "/v1/users/ana/picks", 204, json=["Jazz 0"])
    assert set(screen(radio, "ana", n=4, seen=["Jazz 0", "Pop 0"])) < set(JAZZ[1:])


def test_passing_over_a_scene_turns_to_another(radio):
    assert set(screen(radio, n=3, seen=POP[:5])) < set(JAZZ)


def test_what_is_known_or_cannot_be_played_is_never_offered(radio):
    radio.call("PUT", "/v1/users/bo/picks", 204, json=["Pop 0"])
    radio.call("PUT", "/v1/users/bo/dislikes/Pop 1", 204)
    radio.like("bo", "Pop 2")
    radio.call("PUT", "/v1/withdrawn/Pop 3", 204)
    offered = screen(radio, "bo", n=100, seen=["pop 4", "Nobody Known"], seen_id="id-Pop 5")
    radio.call("DELETE", "/v1/withdrawn/Pop 3", 204)
    assert sorted(offered) == JAZZ + POP[6:]


def test_an_item_has_its_id_and_fans_and_asking_stores_nothing(radio):
    answer = radio.get("/v1/users/cy/onboarding", seen=POP + JAZZ[1:])
    assert answer["items"] == [{"artist": "Jazz 0", "fans": 18, "artist_id": "id-Jazz 0"}]
    radio.call("GET", "/v1/users/cy", 404)


@pytest.mark.parametrize("query", ["n=0", "n=101", "n=many", "seen=a&" * 1001], ids=len)
def test_a_query_past_its_limits_is_refused(radio, query):
    radio.call("GET", f"/v1/users/cy/onboarding?{query}", 422)
