"""A real Prometheus, with the configuration for `firstspin up` but scraping every second."""

import math
import shutil
import socket
import subprocess
from contextlib import contextmanager

import httpx
import yaml

from tests.support import ROOT, require
from tests.support.system import eventually

CONFIGURATION = ROOT / "infra/prometheus"


def run(*command, cwd=None):
    require(shutil.which(command[0]), f"{command[0]} is not installed")
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


class Prometheus:
    def __init__(self, http):
        self._http = http

    def series(self, query, start=None, end=None):
        """Now, or for each second of a range."""
        for variable in ("$__rate_interval", "$__range"):
            query = query.replace(variable, "10m")
        if start is None:
            answer = self._http.get("/api/v1/query", params={"query": query})
        else:
            params = {"query": query, "start": start, "end": end, "step": 1}
            answer = self._http.get("/api/v1/query_range", params=params)
        assert answer.is_success, f"{query}: {answer.text}"
        return answer.json()["data"]["result"]

    def values(self, query):
        """The present ones that are numbers."""
        values = [float(each["value"][1]) for each in self.series(query)]
        return list(filter(math.isfinite, values))

    def is_ready(self):
        try:
            return self._http.get("/-/ready").is_success
        except httpx.TransportError:
            return False


@contextmanager
def prometheus(system, folder):
    require(shutil.which("prometheus"), "prometheus is not installed")
    config = yaml.safe_load((CONFIGURATION / "embedded.yml").read_text())
    del config["alerting"]
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(CONFIGURATION / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"][0]["targets"] = [system.url.split("//")[1]]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    # Debian's build would otherwise use the machine's own configuration and data.
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command += [f"--web.listen-address={address}", "--log.level=warn"]
    with (
        subprocess.Popen(command, cwd=folder) as process,
        httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=60) as http,
    ):
        try:
            running = Prometheus(http)
            eventually(running.is_ready)
            yield running
        finally:
            process.terminate()
