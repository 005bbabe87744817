import json
import time

import httpx
import liblistenbrainz
import pytest
from liblistenbrainz.errors import InvalidAuthTokenException, ListenBrainzAPIException

from firstspin.clients.gateway import segment
from firstspin.store import keys
from tests.support.system import KEY, READ_KEY, eventually

SETTINGS = {
    "FIRSTSPIN_TOKEN_LISTENS_A_DAY": 3_000,
    "FIRSTSPIN_MAX_REQUEST_BYTES": 500_000,
    "FIRSTSPIN_LOG_LEVEL": "debug",
}
NOON = 1_700_000_000
SUBMIT, VALIDATE = "/1/submit-listens", "/1/validate-token"


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def issue(system, user):
    return system.call("POST", f"/v1/tokens/{segment(user)}")["token"]


def scrobbler(system, token):
    client = liblistenbrainz.ListenBrainz(api_base_url=system.url)
    client.set_auth_token(token)
    return client


def scrobble(artist="Low", at=NOON, **metadata):
    track = {"artist_name": artist, "track_name": "Words", **metadata}
    return {"listened_at": at, "track_metadata": track}


def body(*scrobbles, kind="import"):
    return {"listen_type": kind, "payload": scrobbles}


def signed(token):
    return {"Authorization": f"Token {token}"}


def submit(system, token, document):
    return system.http.post(SUBMIT, json=document, headers=signed(token))


def is_valid(system, token):
    return system.call("GET", VALIDATE, headers=signed(token))["valid"]


def playcounts(system, user):
    system.listens([{"user": "barrier", "artist": "Applied after all that came before"}])
    return system.profile(user)["playcounts"]


def error_of(response, status):
    assert response.status_code == response.json()["code"] == status
    assert response.headers["content-type"] == "application/json"
    return response.json()["error"]


@pytest.mark.parametrize("root", ["//1/", "/1//"])
def test_a_doubled_slash_is_forgiven(embedded, root):
    user, url = f"jellyfin{root}", embedded.url + root
    headers = signed(issue(embedded, user))
    assert embedded.call("GET", f"{url}validate-token", headers=headers)["valid"]
    embedded.call("POST", f"{url}submit-listens", json=body(scrobble()), headers=headers)
    assert playcounts(embedded, user) == {"Low": 1}


def test_the_real_client_submits_listens_and_each_counts_once(embedded):
    client = scrobbler(embedded, issue(embedded, "Zoë/AC"))
    history = [liblistenbrainz.Listen("Amber", "311", NOON + 300 * n) for n in range(6)]

    client.submit_playing_now(liblistenbrainz.Listen("Skipped", "Never finished"))
    assert client.submit_multiple_listens(history) == {"status": "ok"}
    client.submit_single_listen(history[0])
    client.submit_single_listen(liblistenbrainz.Listen("Jóga", "Björk", int(time.time())))

    assert playcounts(embedded, "Zoë/AC") == {"311": 6, "Björk": 1}
    assert embedded.profile("Zoë/AC")["liked"] == ["311"]


def test_the_real_client_understands_refusals(embedded):
    with pytest.raises(InvalidAuthTokenException):
        scrobbler(embedded, "never-issued")
    client = scrobbler(embedded, issue(embedded, "unset-clock"))
    with pytest.raises(ListenBrainzAPIException) as refusal:
        client.submit_single_listen(liblistenbrainz.Listen("Words", "Low", 60))
    assert refusal.value.status_code == 400
    assert "before 2002-10-01" in refusal.value.message


def test_validation_takes_each_scrobblers_form(embedded):
    token = issue(embedded, "ann")
    valid = {"code": 200, "message": "Token valid.", "valid": True, "user_name": "ann"}

    assert embedded.call("GET", VALIDATE, headers=signed(token), content="{}") == valid
    assert embedded.call("GET", VALIDATE, headers={"Authorization": f"token {token}"}) == valid
    assert embedded.get(VALIDATE, token=token) == valid
    assert embedded.get(VALIDATE, token="é") == {
        "code": 200,
        "message": "Token invalid.",
        "valid": False,
    }
    assert "Token" in error_of(embedded.http.get(VALIDATE), 400)


def test_junk_beside_a_listen_does_not_lose_it(embedded):
    junk = {"release_name": "", "additional_info": {"artist_mbids": ["None", "", "a\x1fb"]}}
    listens = [scrobble(**junk), scrobble(at=str(NOON + 1)), scrobble(311, additional_info=None)]
    assert submit(embedded, issue(embedded, "junk"), body(*listens)).status_code == 200
    assert playcounts(embedded, "junk") == {"Low": 2, "311": 1}


def test_a_listen_that_also_came_through_v1_counts_once(embedded):
    embedded.listens([{"user": "both", "artist": "Low", "track": "Words", "listened_at": NOON}])
    assert submit(embedded, issue(embedded, "both"), body(scrobble())).status_code == 200
    assert playcounts(embedded, "both") == {"Low": 1}


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ([], "Expected `object`"),
        (body(), "length >= 1"),
        (body(*[scrobble()] * 1001), "length <= 1000"),
        (body(scrobble(), kind="loved"), "listen_type"),
        (body(scrobble(), scrobble(), kind="single"), "one listen"),
        (body(scrobble(), scrobble(at=None)), "`listened_at` is missing - at `$[1]`"),
        (body(scrobble(), scrobble(at="noon")), "listened_at"),
        (body(scrobble(), scrobble(at=1000 * NOON)), "in the future"),
        (body(scrobble(), scrobble(" ")), "`artist` is empty"),
        (body(scrobble(), {"listened_at": NOON}), "track_metadata"),
    ],
)
def test_one_bad_listen_fails_the_request(embedded, document, cause):
    assert cause in error_of(submit(embedded, issue(embedded, "careless"), document), 400)
    assert playcounts(embedded, "careless") == {}


def test_every_error_has_its_code_in_the_body(embedded):
    http, headers = embedded.http, signed(issue(embedded, "ann"))

    error_of(http.post(SUBMIT, content=b"\xff{", headers=headers), 400)
    error_of(httpx.post(embedded.url + SUBMIT, json=body(scrobble())), 401)
    error_of(http.get("/1/user/ann/listen-count", headers=headers), 404)
    error_of(http.get(SUBMIT, headers=headers), 405)
    error_of(http.post(SUBMIT, content=b" " * 500_001, headers=headers), 413)


def test_a_scrobbler_is_told_to_retry_while_redis_is_full(embedded):
    token = issue(embedded, "patient")
    with embedded.redis() as redis:
        redis.config_set("maxmemory", 1)
        try:
            refusal = submit(embedded, token, body(scrobble()))
        finally:
            redis.config_set("maxmemory", 0)

    assert error_of(refusal, 503) == "Redis is full."
    assert refusal.headers["retry-after"] == "1"
    assert submit(embedded, token, body(scrobble())).status_code == 200
    assert playcounts(embedded, "patient") == {"Low": 1}


def test_a_token_writes_for_its_own_user_and_opens_nothing_else(embedded):
    token = issue(embedded, "one")
    issue(embedded, "other")
    claim = {"user": "other", "user_name": "other"}
    assert submit(embedded, token, body(scrobble() | claim) | claim).status_code == 200

    assert playcounts(embedded, "one") == {"Low": 1}
    assert playcounts(embedded, "other") == {}
    for scheme in ("Token", "Bearer"):
        embedded.call("GET", "/v1/users/one", 401, headers={"Authorization": f"{scheme} {token}"})
    error_of(submit(embedded, KEY, body(scrobble())), 401)


def test_the_read_only_key_cannot_touch_tokens(embedded):
    headers = {"Authorization": f"Bearer {READ_KEY}"}
    embedded.call("GET", "/v1/tokens", 403, headers=headers)
    embedded.call("POST", "/v1/tokens/ann", 403, headers=headers)


def test_an_operator_issues_lists_and_revokes(embedded):
    def holders():
        return [each["user"] for each in embedded.get("/v1/tokens")]

    first = embedded.command("token", "issue", "dj/b.").stdout.strip()
    second = issue(embedded, "dj/b.")
    assert (is_valid(embedded, first), is_valid(embedded, second)) == (False, True)
    assert holders().count("dj/b.") == 1
    assert "dj/b." in embedded.command("token", "list").stdout

    embedded.command("token", "revoke", "dj/b.")
    error_of(submit(embedded, second, body(scrobble())), 401)
    assert "dj/b." not in holders()
    assert "has no token" in embedded.command("token", "revoke", "dj/b.", check=False).stderr


def test_erasing_a_user_revokes_their_token_even_in_mid_request(embedded):
    token = issue(embedded, "leaver")

    def slow_body():
        yield b" "
        embedded.call("DELETE", "/v1/users/leaver", 204)
        yield json.dumps(body(scrobble(at=int(time.time()) + 5))).encode()

    error_of(httpx.post(embedded.url + SUBMIT, content=slow_body(), headers=signed(token)), 401)
    embedded.call("GET", "/v1/users/leaver", 404)
    embedded.like("leaver", "Low")
    assert not is_valid(embedded, token)
    holders = [each["user"] for each in embedded.get("/v1/tokens")]
    assert "leaver" not in holders
    with embedded.redis() as redis:
        assert redis.hlen(keys.TOKENS.key()) == len(holders)


def test_a_token_is_neither_stored_nor_logged(embedded):
    token = issue(embedded, "secretive")
    embedded.get(VALIDATE, token=token)
    submit(embedded, token, body(scrobble()))

    def written():
        paths = [embedded.folder.with_suffix(".log"), *embedded.folder.rglob("*.aof")]
        return b"".join(path.read_bytes() for path in paths)

    eventually(lambda: b"secretive" in written())
    assert token.encode() not in written()


def test_a_token_shows_its_own_users_listens_and_nobody_elses(embedded):
    token, path = issue(embedded, "dj/ö"), f"/1/user/{segment('dj/ö')}/listens"
    history = [scrobble(at=NOON + 300 * n, track_name=f"Song {n}") for n in range(600)]
    submit(embedded, token, body(*history))
    later = {"user": "dj/ö", "artist": "Low", "listened_at": NOON + 10**6}
    embedded.listens([later | {"track": "Skipped", "skipped": True}, later | {"artist": "Bare"}])

    def songs(**params):
        payload = embedded.call("GET", path, params=params, headers=signed(token))["payload"]
        assert payload["count"] == len(payload["listens"])
        return [int(each["track_metadata"]["track_name"][5:]) for each in payload["listens"]]

    assert songs() == list(range(599, 574, -1))
    assert songs(count=5_000) == list(range(599, -1, -1))
    assert songs(count=2, max_ts=NOON + 900) == [2, 1]
    assert songs(count=2, min_ts=NOON) == [2, 1]
    assert songs(min_ts=NOON, max_ts=NOON + 1_200) == [3, 2, 1]
    [latest] = scrobbler(embedded, token).get_listens(segment("dj/ö"), count=1)
    assert (latest.artist_name, latest.listened_at) == ("Low", NOON + 300 * 599)

    error_of(embedded.http.get(path, params={"count": "many"}, headers=signed(token)), 400)
    error_of(embedded.http.get(path, headers=signed(issue(embedded, "nosy"))), 403)
    error_of(embedded.http.get("/1/user/nobody/listens", headers=signed(token)), 403)
    error_of(embedded.http.get(path), 401)


def test_a_token_that_has_sent_too_much_is_told_to_try_later(embedded):
    token = issue(embedded, "bot")
    error_of(submit(embedded, token, body(*[scrobble(" ")] * 1_000)), 400)  # which costs nothing
    for turn in range(3):
        junk = [scrobble("Junk", NOON + 300 * (1_000 * turn + n)) for n in range(1_000)]
        assert submit(embedded, token, body(*junk)).is_success
    refusal = submit(embedded, token, body(scrobble(), kind="single"))
    assert "3,000 listens" in error_of(refusal, 503)
    assert 80_000 < int(refusal.headers["retry-after"]) <= 86_400
    assert playcounts(embedded, "bot") == {"Junk": 3_000}

    token = issue(embedded, "wordy bot")
    wordy = body(*[scrobble("x" * 1_000)] * 300)
    assert [submit(embedded, token, wordy).status_code for _ in range(3)] == [200, 200, 503]
