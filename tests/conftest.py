import os

# Before any library is imported. Subprocesses inherit these.
os.environ["NO_GCE_CHECK"] = "true"
# Nothing listens here: a test that forgets the `server` fixture must not reach the real service.
os.environ["WFJAX_EE_ENDPOINT"] = "http://127.0.0.1:9"
os.environ.pop("WFJAX_EE_CACHE", None)
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import pathlib

import pytest

from tests.support import rasters
from tests.support.earth_engine.catalogue import Catalogue
from tests.support.earth_engine.server import serving


@pytest.fixture(scope="session", autouse=True)
def _private_home_folders(tmp_path_factory):
    os.environ["TFDS_DATA_DIR"] = str(tmp_path_factory.mktemp("tfds"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public sample data, which is not part of the repository."""
    if not os.environ.get("WFJAX_TEST_DATA"):
        pytest.skip("WFJAX_TEST_DATA is not set")
    return pathlib.Path(os.environ["WFJAX_TEST_DATA"])


@pytest.fixture(scope="session")
def world():
    return rasters.World()


@pytest.fixture(scope="session")
def folder(world, tmp_path_factory):
    """`world` on disk. Tests that change files write their own copy."""
    return world.write(tmp_path_factory.mktemp("rasters"))


@pytest.fixture
def server(monkeypatch):
    """Earth Engine's stand-in, with retries sped up for this process."""
    with serving(Catalogue().assets()) as server:
        monkeypatch.setenv("WFJAX_EE_ENDPOINT", server.url)
        monkeypatch.setattr("wfjax.sources.earth_engine.client._FIRST_BACKOFF_S", 0.001)
        yield server


@pytest.fixture(scope="session")
def catalogue_folder(tmp_path_factory):
    """The stand-in's rasters as a local source."""
    return Catalogue().write(tmp_path_factory.mktemp("catalogue"))
