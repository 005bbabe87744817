"""`fetch-lastfm` against a loopback server that has the Last.fm API's shapes and faults."""

import io
import json
import logging
import math
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from PIL import Image

from firstspin.clients.lastfm import ATTEMPTS, DEFAULT_AVATAR, Lastfm
from firstspin.pictures import picture_files
from firstspin.readers import playcounts, read, read_groups
from tests.support import firstspin

KEY = "0123secret4567"
START = 1_700_000_000
PLAYS = {"Ann": {"311": 444, "Sigur Rós": 6}, "bob": {"Air": 1}, "catalog": {"NaN": 2}, "new": {}}
FRIENDS = {"Ann": ["../up", "bob", "shy"], "bob": ["ann", "catalog", "new"]}


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        self.server.requests.append({"path": url.path, "at": time.monotonic(), **query})
        faults = self.server.faults[query.get("method"), query.get("user"), query.get("page")]
        status, body = faults.pop(0) if faults else self.answer(url.path, query)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def answer(self, path, query):
        if path == "/Ann.png":  # the extension is wrong, as it often is there
            Image.effect_mandelbrot((64, 64), (-2, -1, 1, 1), 50).save(out := io.BytesIO(), "JPEG")
            return 200, out.getvalue()
        if path != "/2.0/":
            return 200, b"<html>no picture</html>"
        if query["api_key"] != KEY:
            return 403, {"error": 10, "message": f"Invalid API key {query['api_key']}"}
        if query["user"] == "shy":
            return 403, {"error": 17, "message": "Login required"}
        user = {name.lower(): name for name in PLAYS}.get(query["user"].lower())
        if user is None or (query["method"] == "user.getfriends" and user not in FRIENDS):
            return 200, {"error": 6, "message": "User not found"}
        if query["method"] == "user.getinfo":
            name = {"bob": DEFAULT_AVATAR}.get(user, user)
            large = "" if user == "new" else f"{self.server.url}/{name}.png"
            return 200, {"user": {"name": user, "image": [{"#text": ""}, {"#text": large}]}}
        return 200, self.page(user, query)

    def page(self, user, query):
        listens = [artist for artist, plays in PLAYS[user].items() for _ in range(plays)]
        tracks = [
            {"artist": {"#text": artist}, "name": "Song", "date": {"uts": str(START - n * 60)}}
            for n, artist in enumerate(listens)
        ]
        listing = query["method"].removeprefix("user.get")
        name, items = {
            "recenttracks": ("track", tracks),
            "topartists": (
                "artist",
                [{"name": a, "playcount": str(n)} for a, n in PLAYS[user].items()],
            ),
            "friends": ("user", [{"name": friend} for friend in FRIENDS.get(user, [])]),
        }[listing]
        size, page = min(int(query["limit"]), 200), int(query["page"])
        shown = items[(page - 1) * size : page * size]
        if listing == "recenttracks" and user == "Ann":
            shown.insert(
                0, {"artist": {"#text": "Air"}, "name": "On", "@attr": {"nowplaying": "true"}}
            )
        about = {"user": user, "totalPages": str(math.ceil(len(items) / size))}
        return {listing: {name: shown[0] if len(shown) == 1 else shown, "@attr": about}}

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def start():
        server = ThreadingHTTPServer(("127.0.0.1", 0), Api)
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.faults = [], defaultdict(list)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def api(serve):
    return serve()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "fetched"


@pytest.fixture
def fetch(api, folder, tmp_path):
    def run(*arguments, users=None, key=KEY, check=True):
        if users:
            (tmp_path / "users.csv").write_text(users)
            arguments = (*arguments, "--users", tmp_path / "users.csv")
        fixed = ["--api-url", f"{api.url}/2.0/", "--rate", 2000, "--json"]
        environment = {"FIRSTSPIN_LASTFM_API_KEY": key}
        return firstspin("fetch-lastfm", folder, *fixed, *arguments, env=environment, check=check)

    return run


def held(folder):
    history, plays = read(folder), defaultdict(dict)
    for user, artist, count, _ in playcounts(history).iter_rows():
        plays[user][artist] = count
    assert history.skipped == {}
    return plays


def test_the_folder_holds_listens_avatars_and_groups_ready_to_replay(fetch, folder, api):
    result = fetch(users="Ann,pop\nbob,soul\ncatalog,pop\nnew,pop\nshy,pop\nnobody,pop\n")

    assert json.loads(result.stdout) == {
        "users": {"fetched": 4, "private": 1, "unknown": 1},
        "avatars": {"fetched": 1, "default": 2, "unusable": 1},
        "listens": 453,
        "left_out": {"shy": "private", "nobody": "unknown"},
    }
    assert held(folder) == {user: plays for user, plays in PLAYS.items() if plays}
    assert picture_files(folder / "avatars") == {"Ann": folder / "avatars" / "Ann.jpeg"}
    groups = read_groups(folder / "groups.csv")
    assert groups == {"Ann": "pop", "bob": "soul", "catalog": "pop", "new": "pop"}
    assert all("api_key" not in r for r in api.requests if r["path"] != "/2.0/")
    assert not any(KEY.encode() in f.read_bytes() for f in folder.rglob("*") if f.is_file())


def test_a_crawl_takes_the_nearest_friends_up_to_its_cap_and_can_grow(fetch, folder, api):
    first = json.loads(fetch("--seed", "Ann", "--max-users", 2, "--totals-only").stdout)
    assert (first["users"], first["totals"]) == ({"fetched": 2}, 3)

    fetch("--seed", "Ann", "--max-users", 4, "--totals-only")
    assert held(folder) == {user: PLAYS[user] for user in ("Ann", "bob", "catalog")}
    assert read_groups(folder / "groups.csv") == {}
    assert not any(r.get("method") == "user.getrecenttracks" for r in api.requests)
    assert "--totals-only" in fetch("--seed", "Ann", check=False).stderr


def test_a_second_run_resumes_at_the_page_that_failed(fetch, folder, api):
    api.faults["user.getrecenttracks", "Ann", "3"] = [(503, b"")] * ATTEMPTS
    failed = fetch(users="Ann,pop\nbob,soul\n", check=False)
    assert failed.returncode == 1
    assert "run this again" in failed.stderr
    assert held(folder) == {"bob": PLAYS["bob"]}

    before = len(api.requests)
    fetch()
    again = [(r["user"], r["page"]) for r in api.requests[before:] if "page" in r]
    assert again == [("Ann", "2"), ("Ann", "3")]
    assert len({r["to"] for r in api.requests if "to" in r}) == 1
    assert held(folder) == {user: PLAYS[user] for user in ("Ann", "bob")}


def test_a_refused_key_stops_at_once_and_is_not_shown(fetch, api):
    result = fetch(users="Ann,pop\nbob,soul\n", key="wrong-key", check=False)
    assert (result.returncode, len(api.requests)) == (1, 1)
    assert "Invalid API key" in result.stderr
    assert "wrong-key" not in result.stderr + result.stdout


def test_mistakes_are_named_before_any_request(fetch, folder, api):
    assert "FIRSTSPIN_LASTFM_API_KEY" in fetch("--seed", "Ann", key="", check=False).stderr
    assert "not a Last.fm user name" in fetch("--seed", "../Ann", check=False).stderr
    folder.mkdir()
    (folder / "groups.csv").write_text("mine")
    assert "holds other files" in fetch("--seed", "Ann", check=False).stderr
    assert (api.requests, (folder / "groups.csv").read_text()) == ([], "mine")


def test_passing_faults_are_retried_without_logging_the_key(api, caplog):
    somebody_else = {"topartists": {"artist": [], "@attr": {"user": "eve", "totalPages": "1"}}}
    api.faults["user.gettopartists", "bob", "1"] = [
        (200, {"error": 29, "message": "Rate limit exceeded"}),
        (429, b""),
        (500, {"error": 8, "message": "Operation failed"}),
        (200, b'{"topartists": {"art'),
        (200, somebody_else),
    ]
    with caplog.at_level(logging.DEBUG), Lastfm(KEY, f"{api.url}/2.0/", 2000) as lastfm:
        assert list(lastfm.totals("bob")) == [[{"artist": "Air", "plays": 1}]]
    assert caplog.text
    assert KEY not in caplog.text


def test_requests_keep_to_the_rate(api):
    start = time.monotonic()
    with Lastfm(KEY, f"{api.url}/2.0/", requests_a_second=20) as lastfm:
        assert len(list(lastfm.listens("Ann", START))) == 3
    assert api.requests[-1]["at"] - start >= 2 / 20


def test_a_plain_http_avatar_elsewhere_is_not_fetched(api, serve):
    elsewhere = serve()
    with Lastfm(KEY, f"{api.url}/2.0/", 2000) as lastfm:
        assert lastfm.download(f"{api.url}/Ann.png")
        assert lastfm.download(f"{elsewhere.url}/Ann.png") is None
    assert elsewhere.requests == []


def test_by_default_it_makes_one_request_a_second(api, folder):
    options = ["--seed", "Ann", "--max-users", 1, "--totals-only", "--api-url", f"{api.url}/2.0/"]
    firstspin("fetch-lastfm", folder, *options, env={"FIRSTSPIN_LASTFM_API_KEY": KEY})
    times = [request["at"] for request in api.requests]
    assert times[-1] - times[0] >= 0.7 * (len(times) - 1) > 0
