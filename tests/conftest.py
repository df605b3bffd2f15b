import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "repbias", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("repbias")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not os.environ.get("REPBIAS_DATA"):
        pytest.skip("REPBIAS_DATA is not set")
    return Path(os.environ["REPBIAS_DATA"])


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REPBIAS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("empty-cache")
    monkeypatch.setenv("REPBIAS_CACHE", str(folder))
    return folder
