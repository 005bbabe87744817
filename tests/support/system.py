"""A running firstspin, driven as its users drive it."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager

import httpx
import redis

from firstspin.clients.gateway import segment
from tests.support import COMMAND, environment, firstspin
from tests.support.processes import family

KEY, READ_KEY = "test-key", "test-read-key"
# Patient enough for a busy machine.
SETTINGS = {
    "FIRSTSPIN_API_KEY": KEY,
    "FIRSTSPIN_READ_KEY": READ_KEY,
    "FIRSTSPIN_WAIT_TIMEOUT": 60,
}


def eventually(check, seconds=90):
    """Poll until `check` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return result


def names(listing):
    return [item["artist"] for item in listing["items"]]


class System:
    def __init__(self, url, redis_url):
        self.url = url
        self.redis_url = redis_url
        self.env = {"FIRSTSPIN_URL": url, "FIRSTSPIN_API_KEY": KEY}
        self.http = httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {KEY}"}, timeout=300, trust_env=False
        )

    def command(self, *arguments, check=True):
        return firstspin(*arguments, env=self.env, check=check)

    def redis(self):
        return redis.Redis.from_url(self.redis_url, protocol=2)

    def call(self, method, path, status=200, **request):
        response = self.http.request(method, path, **request)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def get(self, path, **params):
        return self.call("GET", path, params=params)

    def listens(self, rows, **request):
        self.call("POST", "/v1/listens?wait=true", json=rows, **request)

    def totals(self, rows, **request):
        self.call("POST", "/v1/playcounts?wait=true", json=rows, **request)

    def like(self, user, *artists):
        self.totals([{"user": user, "artist": artist, "plays": 6} for artist in artists])

    def upload(self, user, picture, **params):
        path = f"/v1/users/{segment(user)}/avatar"
        return self.call("PUT", path, content=picture, params={"wait": True, **params})

    def profile(self, user):
        return self.get(f"/v1/users/{segment(user)}")

    def recommendations(self, user, **params):
        return self.get(f"/v1/users/{segment(user)}/recommendations", **params)

    def is_ready(self):
        try:
            return self.http.get("/readyz").is_success
        except httpx.TransportError:
            return False


class Embedded(System):
    def __init__(self, process, url, folder):
        self.process = process
        self.folder = folder
        super().__init__(url, (folder / "redis-url").read_text().strip())

    def pid_of(self, name):
        """Of the child that runs a service, or Redis."""
        if name == "redis":
            return int((self.folder / "redis/redis.pid").read_text())
        [pid] = [
            pid
            for pid, running in family(self.process.pid).items()
            if running.parent == self.process.pid and f" {name} " in running.command
        ]
        return pid

    def crash(self, name):
        """`up` starts it again."""
        os.kill(self.pid_of(name), signal.SIGKILL)

    def wait_until_ready(self):
        eventually(self.is_ready)


@contextmanager
def up(folder, **settings):
    """`firstspin up` on a free port. Its logs are kept beside the data folder."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    log = folder.with_suffix(".log")
    with log.open("a") as logs:
        process = subprocess.Popen(
            [*COMMAND, "up", "--data", str(folder), "--port", "0"],
            env=environment(**SETTINGS | settings),
            stdout=subprocess.PIPE,
            stderr=logs,
            text=True,
        )
    with process:
        try:
            first_line = process.stdout.readline()
            assert "ready at" in first_line, log.read_text()
            system = Embedded(process, first_line.split()[-1], folder)
            with system.http:
                yield system
        finally:
            process.terminate()
