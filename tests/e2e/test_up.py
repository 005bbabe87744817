"""Starting, stopping and crashing embedded mode."""

import json
import os
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from firstspin.store import keys
from firstspin.store.transport.topics import stream_of
from tests.support import COMMAND, environment, firstspin, plain, require
from tests.support.processes import family, processes
from tests.support.system import eventually, up

pytestmark = pytest.mark.slow


def test_a_replay_is_exact_after_kill_9_of_up_and_of_redis(data, tmp_path):
    log, folder = data / "logs/year.tsv", tmp_path / "a folder"

    def replay_until(system, listens, victim):
        store = system.redis()
        with subprocess.Popen(
            [*COMMAND, "replay", log], env=environment(**system.env), stderr=subprocess.DEVNULL
        ) as replay:
            eventually(lambda: int(store.hget(keys.META.key(), "reports") or 0) >= listens)
            os.kill(victim, signal.SIGKILL)
        return replay.returncode

    with up(folder) as system:
        system.like("accepted", "Air")
        children = family(system.process.pid)
        assert replay_until(system, 10_000, system.process.pid) == 1
    with up(folder) as system:
        eventually(lambda: not children.keys() & processes().keys())
        replay_until(system, 50_000, system.pid_of("redis"))
        eventually(system.is_ready)
        system.command("replay", log)
        assert system.profile("accepted")["liked"] == ["Air"]
        for user, plays in plain.count_plays(plain.read_rows(log)).items():
            assert system.profile(user)["playcounts"] == plays


def test_a_second_up_on_the_same_folder_is_refused(embedded):
    result = firstspin("up", "--data", embedded.folder, "--port", 0, check=False)
    assert result.returncode == 1
    assert "already using" in result.stderr
    assert embedded.is_ready()


def test_a_port_that_is_taken_is_named(embedded, tmp_path):
    port = embedded.url.rpartition(":")[2]
    assert port in firstspin("up", "--data", tmp_path, "--port", port, check=False).stderr


def test_a_crashed_service_comes_back_and_finishes_what_was_accepted(embedded):
    embedded.like("fan", "Air")
    embedded.upload("fan", plain.picture(1))
    embedded.crash("descriptor")
    embedded.call("PUT", "/v1/users/ann/avatar", 202, content=plain.picture(2))
    assert embedded.http.get("/readyz").status_code == 503
    asking = partial(embedded.recommendations, "ann", model="picture-neighbors")
    assert asking()["source"] == "popular"
    eventually(lambda: asking()["source"] == "picture")


def test_a_full_redis_refuses_writes_and_still_reads_and_erases(embedded):
    embedded.like("bob", "Air")
    embedded.redis().config_set("maxmemory", 1)
    try:
        response = embedded.http.post("/v1/listens", json=[{"user": "bob", "artist": "Air"}])
        assert (response.status_code, response.json()["detail"]) == (503, "Redis is full.")
        assert embedded.profile("bob")["playcounts"] == {"Air": 6}
        embedded.call("DELETE", "/v1/users/bob", 204)
    finally:
        embedded.redis().config_set("maxmemory", 0)
    embedded.like("cy", "Air")


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk])
    require(mounted.returncode == 0, "a tmpfs cannot be mounted")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_refuses_writes_and_loses_none_that_were_accepted(small_disk):
    folder, filler, accepted = small_disk / "data", small_disk / "filler", set()

    def listen(system, artist):
        rows = [{"user": "ann", "artist": artist, "id": f"{artist} {n}"} for n in range(20)]
        response = system.http.post("/v1/listens", json=rows)
        accepted.update([artist] * response.is_success)
        return response

    with up(folder) as system:
        system.like("ann", "Air")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(8 << 20))
        responses = [listen(system, f"Band {n}") for n in range(20)]
        assert {response.status_code for response in responses} <= {202, 503}
        assert responses[-1].json()["detail"] == "Redis cannot write to its disk."
        assert system.profile("ann")["playcounts"]["Air"] == 6
        assert not system.is_ready()

        system.crash("redis")  # so that only what reached the disk is left
        filler.unlink()
        system.wait_until_ready()
        system.like("ann", "Can")
        counts = system.profile("ann")["playcounts"]
        assert {artist: counts.get(artist) for artist in accepted} == dict.fromkeys(accepted, 20)


def test_a_backlog_is_refused_with_retry_after_and_none_of_it_is_lost(tmp_path):
    with up(tmp_path / "data", FIRSTSPIN_MAX_BACKLOG_BYTES=300_000) as system:
        worker, accepted = system.pid_of("listening"), 0
        os.kill(worker, signal.SIGSTOP)
        try:
            rows = [{"user": "ann", "artist": "Air"}] * 1_000
            while (response := system.http.post("/v1/listens", json=rows)).status_code == 202:
                accepted += len(rows)
                assert accepted < 100_000
        finally:
            os.kill(worker, signal.SIGCONT)
        assert (response.status_code, response.headers["retry-after"]) == (503, "1")
        eventually(lambda: system.http.post("/v1/listens?wait=true", json=rows[:1]).is_success)
        assert system.profile("ann")["playcounts"] == {"Air": accepted + 1}
        eventually(lambda: system.redis().xlen(stream_of("listening-events")) == 0)


def test_an_early_status_comes_during_a_stall_and_replay_outlasts_it(tmp_path):
    (log := tmp_path / "log.csv").write_text("user,artist\nbob,Air\nbob,Air\n")
    with up(tmp_path / "data", FIRSTSPIN_WAIT_TIMEOUT=2) as system, ThreadPoolExecutor() as pool:
        request = {
            "json": [{"user": "ann", "artist": "Air"}],
            "headers": {"Prefer": "early-status"},
        }
        os.kill(worker := system.pid_of("listening"), signal.SIGSTOP)
        try:
            with system.http.stream("POST", "/v1/listens?wait=true", **request) as late:
                assert (late.status_code, json.loads(late.read())) == (200, {"accepted": 1})
            replaying = pool.submit(system.command, "replay", log)
            eventually(lambda: system.redis().xlen(stream_of("listening-events")) >= 3)
        finally:
            os.kill(worker, signal.SIGCONT)
        replaying.result()
        assert system.profile("bob")["playcounts"] == {"Air": 2}
        assert system.call("POST", "/v1/listens?wait=true", **request)["counted"] == 1


def test_a_deleted_user_leaves_the_disk(tmp_path):
    name, folder = "an-erased-name", tmp_path / "data"

    def files_with_name():
        try:
            return [f for f in folder.rglob("*") if f.is_file() and name.encode() in f.read_bytes()]
        except FileNotFoundError:  # the AOF was being replaced
            return True

    with up(folder, FIRSTSPIN_ERASE_WITHIN=2) as system:
        system.like(name, "Air")
        system.upload(name, plain.picture(1))
        assert files_with_name()
        system.call("DELETE", f"/v1/users/{name}", 204)
        eventually(lambda: not files_with_name())


def test_the_demo_shows_cold_starts_and_ctrl_c_leaves_nothing(tmp_path):
    env = environment(TMPDIR=tmp_path, FIRSTSPIN_REDIS_URL=f"unix://{tmp_path}/the-operators")
    command = [*COMMAND, "demo", "--listeners", "300", "--port", "0"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            shown = "".join(
                iter(
                    lambda: demo.stdout.readline() or pytest.fail("it ended"), "Ctrl-C stops it.\n"
                )
            )
            assert shown.count("The chart") == 3
            assert "simulated" in shown
            folder = Path(shown.partition("FIRSTSPIN_DATA=")[2].split()[0])
            assert stat.S_IMODE((folder / "api-key").stat().st_mode) == 0o600
            result = firstspin("recommend", "sim-00042", "--json", env={"FIRSTSPIN_DATA": folder})
            assert json.loads(result.stdout)["source"] == "hybrid"
            children = family(demo.pid)
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
    assert not children.keys() & processes().keys()
    assert not folder.exists()
