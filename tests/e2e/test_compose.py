"""docker-compose.yml, without a Docker engine: what it declares is run as local processes."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import redis

from firstspin.service import SERVICES
from firstspin_services.runner.embedded_redis import server_binary
from tests.support import COMMAND, ROOT, environment, require
from tests.support.cluster import Process, noise
from tests.support.kafka import format_storage, new_prefix
from tests.support.ports import free_port
from tests.support.system import KEY, System, eventually, names


def compose_config(folder, dot_env, *files):
    """As compose understands a fresh clone that has this .env."""
    require(shutil.which("docker-compose"), "docker-compose is not on PATH")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    shutil.copytree(ROOT / "infra", folder / "infra")
    (folder / ".env").write_text(dot_env)
    command = ["docker-compose", *(f"--file={each}" for each in files), "config", "--format=json"]
    return subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)


def services_of(folder, settings, *files):
    example = (ROOT / ".env.example").read_text().replace("_API_KEY=", f"_API_KEY={KEY}")
    result = compose_config(folder, example + settings, *files)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


def shell(script):
    """Compose writes a dollar sign twice."""
    return ["sh", "-ec", script.replace("$$", "$")]


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    own = f"FIRSTSPIN_KAFKA_PREFIX={new_prefix()}\nFIRSTSPIN_KAFKA_TIMEOUT=20\n"
    return services_of(tmp_path_factory.mktemp("clone"), own)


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


def test_a_picture_folder_is_mounted_where_the_setting_points(declared, tmp_path):
    services = services_of(tmp_path, f"FIRSTSPIN_AVATAR_FOLDER={tmp_path}/pictures\n")
    assert services["descriptor"]["environment"]["FIRSTSPIN_AVATAR_FOLDER"] == "/avatars"
    [mount] = [each for each in services["descriptor"]["volumes"] if each["target"] == "/avatars"]
    assert (mount["source"], mount["read_only"]) == (f"{tmp_path}/pictures", True)
    assert not services["gateway"]["environment"]["FIRSTSPIN_AVATAR_FOLDER"]
    assert not declared["descriptor"]["environment"]["FIRSTSPIN_AVATAR_FOLDER"]


@pytest.mark.parametrize(("descriptor", "package"), [("dinov2", ".[vision]"), ("", ".")])
def test_the_image_has_what_its_descriptor_needs(tmp_path, descriptor, package):
    services = services_of(tmp_path, f"FIRSTSPIN_DESCRIPTOR={descriptor}\n")
    [arguments] = re.findall(r"pip install (.*)", (ROOT / "infra/Dockerfile").read_text())
    for name in ("gateway", "descriptor"):
        env = environment(**services[name]["build"].get("args", {}))
        words = subprocess.check_output(shell(f"echo {arguments}"), env=env, text=True).split()
        assert words[-1] == package


@pytest.mark.parametrize(
    "files", [[], ["infra/monitoring.yml", "infra/monitoring-up.yml"]], ids=["all", "beside up"]
)
def test_alerts_go_to_the_address_in_dot_env(tmp_path, files):
    url = "https://alerts.example/hook"
    alertmanager = services_of(tmp_path, f"ALERT_WEBHOOK_URL={url}\n", *files)["alertmanager"]
    printing, env = alertmanager["entrypoint"][2].partition(">")[0], alertmanager["environment"]
    assert subprocess.check_output(shell(printing), env=env, text=True) == url
    assert KEY not in env.values()


def test_the_declared_redis_cluster_forms_once(tmp_path):
    require(shutil.which("redis-cli"), "redis-cli is not on PATH")
    services = services_of(tmp_path, "", "docker-compose.yml", "infra/redis-cluster.yml")
    join, addresses = services["redis-join"], []
    assert "redis-join" in services["topics"]["depends_on"]
    nodes = [services[name] for name in join["depends_on"]]
    inside = {f"{node['networks']['default']['ipv4_address']}:6379" for node in nodes}
    assert inside == set(join["environment"]["NODES"].split())
    assert len({volume["source"] for node in nodes for volume in node["volumes"]}) == 6

    with ExitStack() as stack:
        for node in nodes:
            port = free_port()
            (folder := tmp_path / str(port)).mkdir()
            here = ["--bind", "127.0.0.1", "--port", port, "--cluster-port", free_port()]
            command = [server_binary(), *node["command"][1:], *here, "--dir", folder]
            running = stack.enter_context(Process(command, None, folder / "log"))
            eventually(lambda log=running.log: "Ready to accept" in log.read_text())
            addresses.append(f"127.0.0.1:{port}")
        env = environment(NODES=" ".join(addresses))
        for _ in range(2):
            subprocess.run(shell(*join["command"]), env=env, check=True, timeout=120)
        with redis.RedisCluster("127.0.0.1", port) as client:
            assert len(client.get_primaries()) == 3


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
        "/data": tmp_path,
        "kafka:19092": kafka.address,
        "redis://redis:6379": f"redis://127.0.0.1:{redis_port}",
    }

    def local(name, words):
        return [each.replace("9100", "8000").replace("8000", ports.get(name, "")) for each in words]

    def env(name):
        given = {key: addresses.get(it, it) for key, it in declared[name]["environment"].items()}
        return environment(**given)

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
        listing = system.upload("ben", noise(2), model="picture-neighbors")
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
