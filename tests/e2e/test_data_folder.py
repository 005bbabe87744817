"""The key and the address that `up` leaves in its data folder, and what it logs."""

import json
import os
import pty
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.support import COMMAND, environment, firstspin
from tests.support.system import KEY, eventually


@contextmanager
def up_printing_to(stdout, folder):
    command = [*COMMAND, "up", "--data", folder, "--port", "0"]
    with subprocess.Popen(command, env=environment(), stdout=stdout) as process:
        try:
            yield
        finally:
            process.terminate()


def test_the_key_is_printed_to_a_terminal_and_never_to_a_file(tmp_path):
    folder, log = tmp_path / "data", tmp_path / "up.log"
    with log.open("w") as file, up_printing_to(file, folder):
        eventually(lambda: "Ctrl-C" in log.read_text(), 300)
        firstspin("recommend", "ann", env={"FIRSTSPIN_DATA": folder})
    key = (folder / "api-key").read_text().strip()
    assert key not in log.read_text()
    assert str(folder / "api-key") in log.read_text()

    screen, terminal = pty.openpty()
    with os.fdopen(screen) as lines, up_printing_to(terminal, folder):
        os.close(terminal)
        assert f"/#key={key}" in next(line for line in lines if "Console" in line)


@pytest.mark.parametrize("has_key_file", [True, False])
def test_a_command_given_a_copy_leaves_the_original_alone(embedded, tmp_path, has_key_file):
    embedded.like("ann", "Air")
    copy = shutil.copytree(embedded.folder, tmp_path / "copy", ignore=lambda *_: ["redis"])
    env = {"FIRSTSPIN_DATA": copy, "FIRSTSPIN_PORT": embedded.url.rpartition(":")[2]}
    if has_key_file:
        (copy / "api-key").write_text(KEY)
    else:
        env["FIRSTSPIN_API_KEY"] = KEY
    result = firstspin("token", "issue", "ann", env=env, check=False)
    assert embedded.get("/v1/tokens") == []
    assert result.returncode == 1
    assert f"No firstspin is running on {copy}" in result.stderr


def test_a_fault_of_redis_is_logged_with_its_message(embedded):
    def logged():
        lines = map(json.loads, embedded.folder.with_suffix(".log").read_text().splitlines())
        return {line["message"] for line in lines if "maxmemory" in line.get("fault", "")}

    embedded.redis().config_set("maxmemory", 1)
    try:
        embedded.call("POST", "/v1/listens", 503, json=[{"user": "ann", "artist": "Air"}])
        eventually(lambda: logged() == {"answering 503", "retrying until a fault passes"}, 30)
    finally:
        embedded.redis().config_set("maxmemory", 0)
