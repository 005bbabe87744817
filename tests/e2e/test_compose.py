"""docker-compose.yml, without a Docker engine: what it declares is run as local processes."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from firstspin.service import SERVICES
from firstspin_services.runner.embedded_redis import server_binary
from tests.support import COMMAND, ROOT, environment, require
from tests.support.cluster import Process, noise
from tests.support.kafka import format_storage, new_prefix
from tests.support.ports import free_port
from tests.support.system import KEY, System, eventually, names


def compose_config(folder, dot_env):
    """As compose understands a fresh clone that has this .env."""
    require(shutil.which("docker-compose"), "docker-compose is not on PATH")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    shutil.copytree(ROOT / "infra", folder / "infra")
    (folder / ".env").write_text(dot_env)
    command = ["docker-compose", "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    example = (ROOT / ".env.example").read_text().replace("_API_KEY=", f"_API_KEY={KEY}")
    own = f"FIRSTSPIN_KAFKA_PREFIX={new_prefix()}\nFIRSTSPIN_KAFKA_TIMEOUT=20\n"
    result = compose_config(tmp_path_factory.mktemp("clone"), example + own)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


def test_there_is_no_default_key(tmp_path):
    result = compose_config(tmp_path, (ROOT / ".env.example").read_text())
    assert result.returncode != 0
    assert "FIRSTSPIN_API_KEY" in result.stderr


def test_images_are_pinned_ports_are_on_loopback_and_all_is_watched(declared):
    assert declared.keys() >= {*SERVICES, "kafka", "redis", "prometheus", "grafana"}
    for name, service in declared.items():
        assert "build" in service or service["image"].partition(":")[2].count(".") == 2, name
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ())), name
        assert name == "topics" or service["healthcheck"]["test"], name
    assert all(declared[name]["volumes"] for name in ("kafka", "redis"))
    assert [name for name in SERVICES if "ports" in declared[name]] == ["gateway"]  # so they scale


@pytest.mark.kafka
def test_kafka_accepts_the_declared_configuration(declared, tmp_path):
    properties = {
        name.removeprefix("KAFKA_").lower().replace("_", "."): value
        for name, value in declared["kafka"]["environment"].items()
    }
    format_storage(tmp_path, properties | {"log.dirs": tmp_path / "logs"})
    assert (tmp_path / "logs" / "meta.properties").exists()


@pytest.mark.kafka
def test_the_declared_commands_make_a_working_system(declared, kafka, tmp_path):
    redis_port, ports = free_port(), {name: str(free_port()) for name in SERVICES}
    # Only addresses change: here, all share one network.
    addresses = {
        "0.0.0.0": "127.0.0.1",
        "kafka:19092": kafka.address,
        "redis://redis:6379": f"redis://127.0.0.1:{redis_port}",
    }

    def local(name, words):
        return [each.replace("9100", "8000").replace("8000", ports.get(name, "")) for each in words]

    def env(name):
        given = {key: addresses.get(it, it) for key, it in declared[name]["environment"].items()}
        return environment(FIRSTSPIN_DATA=tmp_path, **given)  # the image sets the data folder

    def is_healthy(name):
        _, _, *check = local(name, declared[name]["healthcheck"]["test"])
        assert running[name].process.poll() is None, running[name].log.read_text()
        direct = environment(no_proxy="127.0.0.1")
        return (
            subprocess.run([sys.executable, *check], env=direct, capture_output=True).returncode
            == 0
        )

    with ExitStack() as stack:
        here = ["--bind", "127.0.0.1", "--port", redis_port, "--dir", tmp_path]
        command = [server_binary(), *declared["redis"]["command"][1:], *here]
        stack.enter_context(Process(command, None, tmp_path / "redis.log"))
        subprocess.run([*COMMAND, *declared["topics"]["command"]], env=env("topics"), check=True)
        running = {}
        for name in SERVICES:
            command = [*COMMAND, *local(name, declared[name]["command"])]
            running[name] = stack.enter_context(Process(command, env(name), tmp_path / name))
        for name in SERVICES:
            eventually(lambda name=name: is_healthy(name), 300)

        system = System(f"http://127.0.0.1:{ports['gateway']}", addresses["redis://redis:6379"])
        stack.enter_context(system.http)
        system.like("ana", "Low")
        system.upload("ana", noise(1))
        listing = system.upload("ben", noise(2))
        assert (listing["source"], names(listing)) == ("picture", ["Low"])

        if sys.platform == "linux":
            for name, each in running.items():
                assert listening_ports(each.process.pid) == {int(ports[name])}
        assert [each.stop() for each in running.values()] == [0] * len(SERVICES)
        assert not [name for name, each in running.items() if "Traceback" in each.log.read_text()]


def listening_ports(pid):
    own = {file.resolve().name for file in Path(f"/proc/{pid}/fd").iterdir()}
    tables = Path(f"/proc/{pid}/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return {int(row[1][-4:], 16) for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own}
