"""The squares of a fire map that are most at risk, ranked, as GeoJSON."""

import heapq
import json
import pathlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import rasterio
import shapely

from wfjax.geo.grid import LONLAT, Grid, Window
from wfjax.geo.shapes import moved, projected
from wfjax.maps import geotiff

AREAS_PER_DATE = 100
# The distance from which Huot et al. (2020) count two fires.
_SIDE_M = 10_000
_BLOCK_SIZE = 1024


def write(fire_map: pathlib.Path, path: pathlib.Path) -> None:
    with rasterio.open(fire_map) as file:
        grid, generated = geotiff.grid_of(file), file.tags()["generated"] == "true"
        features = [
            _feature(file, grid, band, square, {"date": date, "rank": rank, "generated": generated})
            for band, date in enumerate(file.descriptions, 1)
            for rank, (_, square) in enumerate(
                heapq.nlargest(AREAS_PER_DATE, _squares(file, grid, band)), 1
            )
        ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def _squares(file: rasterio.DatasetReader, grid: Grid, band: int) -> Iterator[tuple[float, Window]]:
    """The best squares of each block, with the fire pixels that they expect."""
    side = max(round(_SIDE_M / grid.pixel_size_m), 1)
    for block in grid.blocks(side * max(_BLOCK_SIZE // side, 1)):
        sums = np.nan_to_num(file.read(band, window=geotiff.window(block)))
        for axis, length in enumerate(sums.shape):
            sums = np.add.reduceat(sums, range(0, length, side), axis, np.float64)
        best = np.argsort(-sums, axis=None)[:AREAS_PER_DATE]
        for row, col in zip(*np.unravel_index(best, sums.shape), strict=True):
            if sums[row, col] > 0:
                square = Window(
                    block.row + side * int(row), block.col + side * int(col), side, side
                )
                yield float(sums[row, col]), square.within(grid.shape)


def _feature(
    file: rasterio.DatasetReader, grid: Grid, band: int, square: Window, about: dict[str, Any]
) -> dict[str, Any]:
    values = file.read(band, window=geotiff.window(square)).astype(np.float64)
    pixels = shapely.box(0, 0, square.width, square.height)
    outline = projected(moved(pixels, grid.crop(square).transform), grid.crs, LONLAT)
    return {
        "type": "Feature",
        "geometry": shapely.geometry.mapping(shapely.orient_polygons(outline)),
        "properties": about
        | {
            "expected_fire_km2": np.nansum(values) * (grid.pixel_size_m / 1000) ** 2,
            "mean_probability": np.nanmean(values),
            "max_probability": np.nanmax(values),
        },
    }
