import pytest
from hypothesis import settings

from tests.support import DATA, require
from tests.support.kafka import broker

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    require(DATA.is_dir(), "the reference data is not at ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def exports(data):
    """The same 16 invented listens in each layout, and what they add up to."""
    return data / "exports"


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """One broker for the whole run. Tests keep apart by their topic prefix."""
    with broker(tmp_path_factory.mktemp("broker")) as running:
        yield running
