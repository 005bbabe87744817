"""`Client` and `AsyncClient`, against a running system and through a link that fails."""

import asyncio
import inspect
import subprocess
import sys
import threading
from contextlib import aclosing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from firstspin import AsyncClient, Client
from firstspin.clients.api import NotFoundError, answers
from firstspin.clients.api.calls import Route
from firstspin.clients.retries import LaterError, Pauses
from firstspin.errors import InputError, UnavailableError
from firstspin.listens import Listen
from tests.support.plain import picture
from tests.support.system import KEY, eventually

ROUTES = [each for _, each in inspect.getmembers_static(Client) if isinstance(each, Route)]
STREAMS = {("GET", "/v1/events"), ("GET", "/v1/export")}
ODD = "AC/DC ?#%2F\u2028é"


class Awaited:
    """An AsyncClient that the same tests can call."""

    def __init__(self, client, runner):
        self.client, self.runner = client, runner

    def __getattr__(self, name):
        return lambda *args, **options: self.runner.run(
            getattr(self.client, name)(*args, **options)
        )


@pytest.fixture(params=["plain", "async"])
def connect(request):
    with asyncio.Runner() as runner:
        closers = []

        def connect(url, key=KEY, **options):
            options = {"timeout": 300, "patience": 300} | options
            if request.param == "plain":
                client = Client(url, key, **options)
                closers.append(client.close)
            else:
                client = Awaited(AsyncClient(url, key, **options), runner)
                closers.append(client.aclose)
            return client

        yield connect
        for close in closers:
            close()


@pytest.fixture
def client(connect, embedded):
    return connect(embedded.url)


@pytest.fixture
def user(request):
    return f"{ODD} {request.node.name}"


@pytest.fixture
def link(embedded):
    """Passes each request on. Its answer meets the next of `faults`: a status, or being lost."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            key = {k: v for k, v in self.headers.items() if k == "Idempotency-Key"}
            answer = embedded.http.post(self.path, content=body, headers=key)
            server.requests += 1
            if (fault := server.faults.pop(0) if server.faults else None) != "lost":
                self.send_response(fault or answer.status_code)
                self.send_header("Retry-After", "3600" if fault == 429 else "0")
                self.end_headers()
                self.wfile.write(answer.content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.faults, server.requests = f"http://127.0.0.1:{server.server_port}", [], 0
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_no_route_or_option_is_missing(embedded):
    offered = {}
    for route in ROUTES:
        offered.setdefault((route.method, route.path), set()).update(route.options)
    wanted = {
        (method.upper(), path): {
            each["name"] for each in operation.get("parameters", []) if each["in"] == "query"
        }
        for path, operations in embedded.get("/openapi.json")["paths"].items()
        for method, operation in operations.items()
    }
    assert offered.keys() | STREAMS == wanted.keys()
    offered["GET", "/v1/artists"].add("q")  # it is not a keyword
    offered["PUT", "/v1/users/{user}/avatar"].add("wait")  # there is a method for each value
    for route, options in offered.items():
        assert options - {"idempotency_key"} == wanted[route], route


def test_answers_have_the_gateways_fields(embedded):
    schemas = embedded.get("/openapi.json")["components"]["schemas"]
    theirs = {
        "ScoredTrack": "TrackItem",
        "OfferedArtist": "Offer",
        "Receipt": "Applied",
        "Entry": "CatalogEntry",
        "DeadLetters": "DeadLetterList",
        "Models": "ModelList",
        "TokenHolder": "Holder",
    }
    for name, kind in inspect.getmembers(answers, inspect.isclass):
        if kind.__module__ == answers.__name__ and name not in ("Artist", "Track", "Preview"):
            fields = schemas[theirs.get(name, name)]["properties"]
            assert set(kind.__struct_fields__) == set(fields), name


def test_a_listeners_life(client, user):
    entries = [{"artist": name, "tags": ["rock"], "tracks": ["A", "B"]} for name in (ODD, "Low")]
    client.update_catalog(entries)
    client.playcounts([{"user": "fan", "artist": name, "plays": 9} for name in (ODD, "Low")])
    client.upload_avatar("fan", picture(1))

    assert {item.artist for item in client.upload_avatar(user, picture(2)).items} >= {ODD, "Low"}
    assert client.thumbnail(user).startswith(b"\xff\xd8")
    assert [each.user for each in client.picture_neighbors(user)] == ["fan"]
    assert client.preview(picture(2), explain=True).palette
    assert ODD not in [each.artist for each in client.onboarding(user, seen=ODD).items]
    assert [e.artist for e in client.recommendations(user, tag={"rock"}, exclude="Low").items] == [
        ODD
    ]
    assert [each.artist for each in client.set_picks(user, ["Low", "Nob"]).unmatched] == ["Nob"]

    [track] = client.next_tracks(user, tag="rock", listed=True).items
    played = Listen(user, track.artist, track=track.track, ticket=track.ticket)
    assert client.listens([played]).counted == 1
    assert client.served_tracks(user).items[0].outcome == "played"
    assert client.preview_tracks(user).items[0].ticket is None
    assert client.tracks(user).items
    thumb = {"user": user, "artist": "Low", "track": "A", "thumb": "up"}
    assert client.thumbs([thumb], wait=False) == answers.Receipt(accepted=1)

    assert client.add_dislike(user, ODD).unmatched == []
    client.update_user(user, group="rock", city="Oslo")
    profile = client.update_user(user, group=None)
    assert (profile.group, profile.city, profile.dislikes) == (None, "Oslo", [ODD])
    assert client.shows(user).city == "Oslo"
    client.merge_user(user, into=f"{user} 2")
    client.erase_user(f"{user} 2")
    assert client.update_users([{"user": f"{user} 2", "city": "Oslo"}], backfill=True) == 1
    with pytest.raises(NotFoundError, match="no such user"):
        client.profile(f"{user} 2")


def test_an_operators_day(client, user):
    client.update_catalog([{"artist": user, "tags": ["jazz"], "tracks": [ODD, "B"]}])
    client.withdraw_track(user, "B")
    client.remove_track(user, ODD)
    entry = client.read_entry(user)
    assert [each.title for each in (*entry.tracks, *entry.withdrawn_tracks)] == ["B", "B"]
    assert user in [each.artist for each in client.list_catalog().items]
    assert "jazz" in [each.tag for each in client.list_tags().items]
    assert client.search_artists(user).items[0].artist == user
    assert client.similar_artists(user).artist == user
    client.remove_entry(user)

    assert client.status().mode == client.set_mode("normal").mode == "normal"
    assert client.quality().drift == "no-data"
    assert client.dead_letters().total == 0
    assert client.models().pinned is False
    assert client.issue_token(user).token
    assert [each.user for each in client.token_holders()] == [user]
    client.revoke_token(user)


def test_mistakes_are_named_and_not_tried_again(client, connect, embedded):
    with pytest.raises(InputError, match="`artist` is empty"):
        client.listens([Listen("ann", " ")])
    with pytest.raises(InputError, match="`user` is empty"):
        client.recommendations(None)
    with pytest.raises(TypeError, match="tags"):
        client.recommendations("ann", tags="rock")
    with pytest.raises(InputError, match="The key is wrong"):
        connect(embedded.url, "wrong").status()


def test_a_write_whose_answers_are_lost_counts_once(connect, link, client, user):
    link.faults = ["lost", 503, 202]
    connect(link.url).listens([{"user": user, "artist": "Air"}])
    assert (link.requests, client.profile(user).playcounts) == (4, {"Air": 1})

    client.update_catalog([{"artist": "Air", "tracks": ["A", "B"]}])
    link.faults = ["lost"]
    [track] = connect(link.url).next_tracks(user).items
    assert [each.ticket for each in client.served_tracks(user).items] == [track.ticket]


def test_two_calls_with_the_same_rows_are_two_writes(client, user):
    for key in (None, None, "é", "é"):
        client.listens([Listen(user, "Air")], idempotency_key=key)
    assert client.profile(user).playcounts == {"Air": 3}


def test_what_is_unsafe_or_too_late_is_not_sent_again(connect, link):
    link.faults = ["lost"]
    with pytest.raises(UnavailableError, match="no answer"):
        connect(link.url).roll_back_model()
    link.faults = [429]  # which asks for an hour
    with pytest.raises(UnavailableError, match="429"):
        connect(link.url).listens([])
    assert link.requests == 2


def test_a_pause_is_at_least_what_was_asked_for():
    assert 7 <= Pauses(60).after(LaterError("busy", after=7)) < 8


def test_events_and_exports_stream(embedded):
    async def first_event():
        async with AsyncClient(embedded.url, KEY) as client:
            assert b"".join([part async for part in client.export_state()])
            async with aclosing(client.events(user=ODD)) as events:
                return await anext(events)

    heard = []
    with Client(embedded.url, KEY) as client:
        for listen in (lambda: next(client.events(user=ODD)), lambda: asyncio.run(first_event())):
            thread = threading.Thread(target=lambda f=listen: heard.append(f()), daemon=True)
            thread.start()
            # An event from before the stream opened is not replayed.
            eventually(lambda t=thread: embedded.upload(ODD, picture(3)) and not t.is_alive())
        with pytest.raises(InputError, match="empty"):
            client.import_state(b"".join(client.export_state()))
    assert [event.user for event in heard] == [ODD, ODD]


def test_it_finds_the_gateway_as_the_commands_do(embedded, monkeypatch):
    for name, value in embedded.env.items():
        monkeypatch.setenv(name, value)
    with Client() as client:
        assert client.mode().mode == "normal"
    with pytest.raises(InputError, match="both"):
        Client(embedded.url)


def test_the_package_loads_only_what_is_asked_for():
    program = """import sys, firstspin
assert not {"httpx", "numpy"} & set(sys.modules)
firstspin.Client
assert not {"numba", "polars", "scipy", "redis"} & set(sys.modules)
assert firstspin.Recommender.fit"""
    subprocess.run([sys.executable, "-c", program], check=True)
