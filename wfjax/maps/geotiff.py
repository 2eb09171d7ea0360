"""What the GeoTIFFs that wfjax writes have in common."""

import pathlib
from typing import Any

import rasterio
import rasterio.io
import rasterio.windows
from etils import epath

from wfjax.errors import require
from wfjax.geo.grid import Grid, Window
from wfjax.inference.network import Network
from wfjax.version import __version__

_CACHE_BYTES = 128 << 20


def require_suffix(path: epath.Path, flag: str) -> None:
    require(path.suffix.lower() in (".tif", ".tiff"), f"{flag} is {path.name}; end it in .tif.")


def bounded_cache() -> rasterio.Env:
    """By default GDAL keeps blocks until they fill a twentieth of the machine's memory."""
    return rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES)


def created(
    path: pathlib.Path, grid: Grid, bands: int, dtype: str, nodata: float, **options: Any
) -> rasterio.io.DatasetWriter:
    """Blocks that are never written take no space."""
    return rasterio.open(
        path,
        "w+",
        "GTiff",
        grid.width,
        grid.height,
        bands,
        grid.crs,
        grid.transform,
        dtype,
        nodata,
        tiled=True,
        sparse_ok=True,
        interleave="band",
        bigtiff="if_safer",
        **options,
    )


def window(part: Window) -> rasterio.windows.Window:
    return rasterio.windows.Window(part.col, part.row, part.width, part.height)


def grid_of(file: rasterio.DatasetReader) -> Grid:
    return Grid(file.crs.to_wkt(), file.transform, file.height, file.width)


def provenance(model: Network, source_kind: str, source_is_generated: bool) -> dict[str, str]:
    return {
        "wfjax_version": __version__,
        "trained_on": model.saved.dataset,
        "training_step": str(model.saved.step),
        "source": source_kind,
        "generated": str(model.generated or source_is_generated).lower(),
    }
