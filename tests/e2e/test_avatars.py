import io

import pytest
from PIL import Image

from firstspin.store import keys
from tests.support.plain import picture
from tests.support.system import eventually, names

RED, BLUE = (200, 40, 40), (40, 40, 200)
SETTINGS = {
    "FIRSTSPIN_MODEL": "picture-neighbors",
    "FIRSTSPIN_NEIGHBORS": 4,
    "FIRSTSPIN_GENERIC_AVATAR_USERS": 3,
    "FIRSTSPIN_MAX_PICTURE_BYTES": 200_000,
    "FIRSTSPIN_MAX_PICTURE_PIXELS": 1_000_000,
}


def flat(size):
    file = io.BytesIO()
    Image.new("RGB", size, "teal").save(file, "PNG")
    return file.getvalue()


def neighbors(system, user):
    return {each["user"] for each in system.get(f"/v1/users/{user}/neighbors")}


@pytest.fixture(scope="module")
def radio(system):
    """Those with red pictures like Slayer, and those with blue ones, who are more, Sade."""
    for group, colour, artist, size in (("metal", RED, "Slayer", 5), ("soul", BLUE, "Sade", 6)):
        for number in range(size):
            system.like(f"{group}{number}", artist)
            system.upload(f"{group}{number}", picture(number, colour))
            system.call("PATCH", f"/v1/users/{group}{number}", json={"group": group})
    return system


def test_a_newcomer_gets_their_neighbors_artists_and_then_the_chart(radio):
    assert names(radio.recommendations("ann")) == ["Sade", "Slayer"]
    listing = radio.upload("ann", picture(10, RED))
    assert (listing["source"], names(listing)) == ("picture", ["Slayer", "Sade"])
    assert listing["items"][0]["reason"] == "Liked by 4 of 4 listeners with a similar picture"
    profile = radio.profile("ann")
    assert (profile["avatar_status"], profile["guessed_group"]) == ("ready", "metal")


def test_a_form_upload_is_accepted_and_then_applied(radio):
    radio.call("PUT", "/v1/users/bob/avatar", 202, files={"file": picture(11, RED, "JPEG")})
    eventually(lambda: radio.profile("bob")["avatar_status"] == "ready")
    assert radio.http.get("/v1/users/bob/avatar").headers["content-type"] == "image/jpeg"


def test_of_two_quick_uploads_the_later_stands(radio):
    for turn in range(6):
        first, last = (RED, BLUE) if turn % 2 else (BLUE, RED)
        radio.call("PUT", "/v1/users/cy/avatar", 202, content=picture(12, first))
        assert names(radio.upload("cy", picture(12, last)))[0] == ("Sade" if turn % 2 else "Slayer")


@pytest.mark.parametrize(
    ("upload", "status", "cause"),
    [
        (picture(1, format="JPEG")[:2000], 422, "truncated"),
        (b"<html>not a picture</html>", 415, "not a"),
        (b"", 415, "empty"),
        (bytes(300_000), 413, "200,000 bytes"),
        (flat((2000, 2000)), 413, "pixels"),
    ],
    ids=["truncated", "text", "empty", "heavy", "large"],
)
def test_a_bad_upload_names_its_cause_and_the_previous_avatar_stays(radio, upload, status, cause):
    before = radio.upload("di", picture(13, RED))
    response = radio.http.put("/v1/users/di/avatar?wait=true", content=upload)
    assert (response.status_code, response.headers["content-type"]) == (
        status,
        "application/problem+json",
    )
    assert cause in response.json()["detail"]
    assert radio.recommendations("di") == before


def test_an_endless_upload_is_cut_off(radio):
    chunks = (bytes(50_000) for _ in range(20))
    assert radio.http.put("/v1/users/di/avatar", content=chunks).status_code == 413


def test_a_flat_picture_gets_the_chart(radio):
    assert radio.upload("ed", flat((64, 64)))["source"] == "popular"
    assert radio.profile("ed")["avatar_status"] == "generic"


def test_a_picture_that_many_share_neither_has_nor_is_a_neighbor(radio):
    shared = picture(14, RED)
    for user in ("same0", "same1"):
        radio.like(user, "Slayer")
        radio.upload(user, shared)
    assert "same1" in neighbors(radio, "same0")

    assert radio.upload("same2", shared)["source"] == "popular"
    assert radio.profile("same0")["avatar_status"] == "generic"
    assert radio.call("POST", "/v1/recommendations/preview", content=shared)["source"] == "popular"
    assert not neighbors(radio, "ann") & {"same0", "same1"}

    radio.call("DELETE", "/v1/users/same2", 204)
    assert "same1" in neighbors(radio, "same0")
    for user in ("same0", "same1"):
        radio.call("DELETE", f"/v1/users/{user}", 204)


def test_a_preview_stores_nothing(radio):
    users = radio.redis().hlen(keys.NAMES.key())
    preview = radio.call(
        "POST", "/v1/recommendations/preview?explain=true", content=picture(15, RED)
    )
    assert (names(preview)[0], preview["guessed_group"]) == ("Slayer", "metal")
    assert preview["chart"][0]["artist"] == "Sade"
    assert radio.redis().hlen(keys.NAMES.key()) == users


def test_removing_an_avatar_opts_out_even_with_an_upload_in_flight(radio):
    radio.like("flo", "Slayer")
    radio.upload("flo", picture(16, RED))
    radio.upload("twin", picture(16, RED))
    assert "flo" in neighbors(radio, "twin")

    radio.call("PUT", "/v1/users/flo/avatar", 202, content=picture(17, RED))
    radio.call("DELETE", "/v1/users/flo/avatar", 204)
    assert "flo" not in neighbors(radio, "twin")
    assert radio.profile("flo")["avatar_status"] == "none"
    radio.call("GET", "/v1/users/flo/avatar", 404)


def test_a_user_deleted_with_events_in_flight_stays_deleted_and_can_sign_up_again(radio):
    radio.like("gus", "Secret Band")
    radio.upload("gus", picture(18, RED))
    assert "Secret Band" in names(radio.upload("twin", picture(18, RED)))

    radio.call("POST", "/v1/listens", 202, json=[{"user": "gus", "artist": "Secret Band"}] * 9_000)
    radio.call("PUT", "/v1/users/gus/avatar", 202, content=picture(19, RED))
    radio.call("DELETE", "/v1/users/gus", 204)
    radio.call("GET", "/v1/users/gus", 404)
    assert "Secret Band" not in names(radio.recommendations("twin"))
    assert len(neighbors(radio, "twin") - {"gus"}) == 4

    radio.listens([{"user": "gus", "artist": "Air"}])  # behind the others, so they are done
    profile = radio.profile("gus")
    assert (profile["playcounts"], profile["avatar_status"]) == ({"Air": 1}, "none")
    assert radio.upload("gus", picture(19, BLUE))["source"] == "picture"
    assert radio.get("/v1/dead-letters")["total"] == 0
