"""From a music folder to an Icecast stream, with the script and the steps of docs/station.md."""

import os
import re
import shutil
import socket
import struct
import subprocess
import tempfile
from collections import Counter
from contextlib import contextmanager
from itertools import islice, pairwise
from pathlib import Path

import httpx
import numpy as np
import pytest

from tests.support import ROOT, environment, require
from tests.support.system import eventually

pytestmark = pytest.mark.slow

FOLDER = ROOT / "infra/liquidsoap"
RATE, SECONDS = 44_100, 0.4
ARTISTS = [f"Band {number}" for number in range(22)] + ["Sigur Rós", 'The "Q" & Co, 100%']
PASSWORD = "only-for-this-test"


def chunk(name, *parts):
    """Of a WAV file."""
    body = b"".join(parts)
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def write_music(folder):
    """Three short tones by each artist. Gives the artist of each title."""
    artists = {}
    for number, artist in enumerate(ARTISTS * 3):
        title = f"Söng #{number}: a+b"
        file = folder / artist / f"{title}.wav"
        file.parent.mkdir(parents=True, exist_ok=True)
        tone = 8_000 * np.sin(np.arange(int(RATE * SECONDS)) * (0.03 + number / 1_000))
        tags = {b"IART": artist, b"INAM": title, b"IPRD": f"Best of {artist}"}
        parts = [
            chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, RATE, 4 * RATE, 4, 16)),
            chunk(b"data", tone.astype("<i2").repeat(2).tobytes()),
            chunk(b"LIST", b"INFO", *(chunk(k, text.encode(), b"\0") for k, text in tags.items())),
        ]
        file.write_bytes(chunk(b"RIFF", b"WAVE", *parts))
        artists[title] = artist
    return artists


@contextmanager
def running(command, log, **options):
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        yield
    finally:
        process.kill()
        process.wait()
        print(log.read_text()[-3_000:])


@pytest.fixture
def icecast(tmp_path):
    """Its port. It refuses to run as root."""
    require(shutil.which("icecast2") and shutil.which("liquidsoap"), "no icecast2 or liquidsoap")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    config = (FOLDER / "icecast.xml").read_text().replace("ICECAST_PASSWORD", PASSWORD)
    # The tracks are so short that titles must come more often than once a second.
    often = "<mp3-metadata-interval>512</mp3-metadata-interval></mount>"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "icecast.xml")
        file.write_text(config.replace("8001", str(port)).replace("</mount>", often))
        file.parent.chmod(0o755)
        user = {"user": "nobody"} if os.geteuid() == 0 else {}
        with running(["icecast2", "-c", file], tmp_path / "icecast.log", **user):
            yield port


def titles_of(response):
    """After each so many bytes of sound come a length, in 16s, and a title if it has changed."""
    interval, data = int(response.headers["icy-metaint"]), b""
    for received in response.iter_raw():
        data += received
        while len(data) > interval and len(data) >= (end := interval + 1 + 16 * data[interval]):
            yield from re.findall(r"StreamTitle='(.+?)';", data[interval + 1 : end].decode())
            data = data[end:]


def test_liquidsoap_plays_a_folder_to_icecast_and_reports_each_track(embedded, icecast, tmp_path):
    artists = write_music(tmp_path / "music")
    variables = environment(**embedded.env, ICECAST_PORT=icecast, ICECAST_PASSWORD=PASSWORD)
    command = ["liquidsoap", "settings.init.allow_root.set(true)", FOLDER / "station.liq"]
    listener = httpx.Client(base_url=f"http://127.0.0.1:{icecast}", timeout=60, trust_env=False)

    def is_on_air():
        try:
            return "/radio.mp3" in listener.get("/status-json.xsl").text
        except httpx.TransportError:
            return False

    with listener, running(command, tmp_path / "liquidsoap.log", env=variables):
        eventually(is_on_air)  # with silence, until there is a catalogue
        with listener.stream("GET", "/radio.mp3", headers={"Icy-MetaData": "1"}) as stream:
            embedded.command("catalog", tmp_path / "music")
            titles = (title for title in titles_of(stream) if " - " in title)
            heard = [tuple(title.split(" - ")) for title in islice(titles, 50)]

        def all_are_reported():
            served = embedded.get("/v1/users/station:firstspin/radio/served", n=100)["items"]
            played = {(t["artist"], t["track"]) for t in served if t["outcome"] == "played"}
            return played >= set(heard)

        eventually(all_are_reported)

    assert len(set(heard)) == 50
    assert all(artists[title] == artist for artist, title in heard)
    assert all(one != following for (one, _), (following, _) in pairwise(heard))
    plays = embedded.profile("station:firstspin")["playcounts"]
    assert Counter(plays) >= Counter(artist for artist, _ in heard)
