import pytest
from hypothesis import settings

from tests.support import DATA, require

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    require(DATA.is_dir(), "the reference data is not at ../shared/data")
    return DATA
