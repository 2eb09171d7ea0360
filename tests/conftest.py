import os

# Before any library is imported. Subprocesses inherit these.
os.environ["NO_GCE_CHECK"] = "true"
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import pathlib

import pytest

from tests.support import rasters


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
