"""Where pixels come from."""

import pathlib
from collections.abc import Mapping
from typing import Any

from wfjax.sources.base import RasterSource
from wfjax.sources.local.manifest import MANIFEST_NAME

DEMO = "demo"
EARTH_ENGINE_PREFIX = "ee:"


def is_raster_source(address: str) -> bool:
    """Whether `open_source` is what opens it, and not the reader of a release or a dataset."""
    path = pathlib.Path(address).expanduser()
    has_manifest = bool(address) and (path.suffix == ".toml" or (path / MANIFEST_NAME).is_file())
    return has_manifest or address == DEMO or address.startswith(EARTH_ENGINE_PREFIX)


def open_source(
    address: str,
    *,
    seed: int = 0,
    assets: Mapping[str, Any] | None = None,
    data_dir: str | None = None,
) -> RasterSource:
    """Opens what `--source` names: `ee:CLOUD_PROJECT`, a folder with a layers.toml, or `demo`.

    Args:
        seed: The demo's landscape.
        assets: Earth Engine assets to use in place of the defaults, by layer.
        data_dir: The folder of datasets, in which Earth Engine's pixels are cached.
    """
    # Each source is imported on use, so that none needs another's libraries.
    if address == DEMO:
        from wfjax.sources.demo.source import DemoSource

        return DemoSource(seed)
    if address.startswith(EARTH_ENGINE_PREFIX):
        from wfjax.sources.earth_engine.source import EarthEngineSource

        return EarthEngineSource.open(
            address.removeprefix(EARTH_ENGINE_PREFIX), assets or {}, data_dir
        )
    from wfjax.sources.local.source import LocalSource

    return LocalSource(address)
