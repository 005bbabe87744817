from functools import partial

import pytest

from tests.support.browser import chromium
from tests.support.cluster import cluster
from tests.support.redis_cluster import redis_cluster
from tests.support.system import up


@pytest.fixture(scope="module", params=["streams", pytest.param("kafka", marks=pytest.mark.kafka)])
def system(request, tmp_path_factory):
    """An empty system for each module, on each bus. A module may set SETTINGS.

    Streams runs on one Redis, and Kafka on a Redis Cluster.
    """
    folder = tmp_path_factory.mktemp(request.param) / "data"
    settings = getattr(request.module, "SETTINGS", {})
    if request.param == "streams":
        running = up(folder, **settings)
    else:
        steady = partial(redis_cluster, cluster_node_timeout=30_000)  # no failover by accident
        running = cluster(folder, request.getfixturevalue("kafka"), servers=steady, **settings)
    with running as system:
        yield system


@pytest.fixture(scope="module")
def embedded(request, tmp_path_factory):
    """The same, for behaviour in which the bus plays no part."""
    folder = tmp_path_factory.mktemp("embedded") / "data"
    with up(folder, **getattr(request.module, "SETTINGS", {})) as system:
        yield system


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running
