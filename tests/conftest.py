import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

from tests.support import DATA, require
from tests.support.kafka import broker

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.register_profile("thorough", deadline=None, max_examples=2_000, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def same_examples_in_every_run():
    """Hypothesis also draws on the constants of all loaded modules, which any edit changes."""
    with pytest.MonkeyPatch.context() as patch:
        if settings().derandomize:
            patch.setattr(providers, "_get_local_constants", Constants)
        yield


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
