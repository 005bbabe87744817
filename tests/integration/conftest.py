import pytest

from firstspin.settings import Settings
from firstspin.store import connect
from firstspin_services.runner.embedded_redis import PERSISTENCE, redis_server


@pytest.fixture
async def settings(tmp_path):
    """Default settings, with a real and empty Redis."""
    async with redis_server(tmp_path / "redis", PERSISTENCE) as url:
        yield Settings(redis_url=url, data=tmp_path / "data", api_key="test-key")


@pytest.fixture
async def database(settings):
    async with connect(settings) as database:
        yield database
