"""What a change of setting, or of the clock, does to a system that has data."""

import shutil
import time
from email.utils import parsedate_to_datetime
from pathlib import Path

import pytest

from firstspin.store import keys
from firstspin.store.listeners import records
from firstspin.store.transport.topics import stream_of
from tests.support import require
from tests.support.plain import picture
from tests.support.system import eventually, up

pytestmark = pytest.mark.slow


def test_a_new_descriptor_describes_avatars_again_and_shows_those_it_cannot(tmp_path):
    with up(tmp_path / "data") as system:
        for number, user in enumerate(["ann", "bob", "no-thumbnail"]):
            system.like(user, f"{user}'s band")
            system.upload(user, picture(number))
        system.redis().hdel(keys.user_key("no-thumbnail"), records.THUMBNAIL)

    with up(tmp_path / "data", FIRSTSPIN_DESCRIPTOR="fused") as system:
        eventually(lambda: system.get("/v1/status")["outdated_avatars"] == 1)
        assert system.profile("ann")["avatar_status"] == "ready"
        assert [each["user"] for each in system.get("/v1/users/ann/neighbors")] == ["bob"]
        assert system.profile("no-thumbnail")["avatar_status"] == "outdated"
        assert "1 avatars were described by another" in system.command("status").stdout
        system.upload("no-thumbnail", picture(2))
        assert system.get("/v1/status")["outdated_avatars"] == 0


def test_a_clock_that_was_a_month_ahead_for_a_moment_stalls_nothing(tmp_path):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    require(library, "libfaketime is not installed")
    offset = tmp_path / "offset"

    def set_clock(days):
        offset.with_suffix(".new").write_text(f"+{days}d")
        offset.with_suffix(".new").replace(offset)

    set_clock(0)
    (tmp_path / "nice").symlink_to(shutil.which("nice"))
    faked = {
        "PATH": tmp_path,  # so that the bundled server runs: Debian's hangs under libfaketime
        "LD_PRELOAD": library,
        "FAKETIME_TIMESTAMP_FILE": offset,
        "FAKETIME_CACHE_DURATION": 1,
        "FAKETIME_DONT_FAKE_MONOTONIC": 1,
    }
    with up(tmp_path / "data", **faked) as system:
        redis, stream = system.redis(), stream_of("listening-events")

        def is_ahead():
            clocks = (
                redis.time()[0],
                parsedate_to_datetime(system.http.get("/healthz").headers["date"]).timestamp(),
            )
            return {clock > time.time() + 86_400 for clock in clocks}

        system.like("erased", "Air")
        set_clock(30)
        eventually(lambda: is_ahead() == {True})
        system.listens([{"user": "ann", "artist": "Air"}])
        system.call("DELETE", "/v1/users/erased", 204)
        set_clock(0)
        eventually(lambda: is_ahead() == {False})

        system.listens([{"user": user, "artist": "Can"} for user in ("ann", "erased")])
        assert system.profile("ann")["playcounts"] == {"Air": 1, "Can": 1}
        assert system.profile("erased")["playcounts"] == {"Can": 1}
        eventually(lambda: redis.xlen(stream) == 0)
        assert system.upload("erased", picture(1))["user"] == "erased"
        system.wait_until_ready()
