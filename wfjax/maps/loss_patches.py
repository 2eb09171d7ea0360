"""Patches of forest loss, from a raster of the year of loss (Hansen et al. 2013)."""

from collections.abc import Iterator

import numpy as np
import rasterio.features
import shapely

from wfjax.errors import UserError, require
from wfjax.events.event import MAX_EVENTS, Event
from wfjax.geo.grid import LONLAT, Grid, Window
from wfjax.geo.layers import layer_named
from wfjax.geo.region import Box
from wfjax.geo.shapes import area_ha, polygons_of, projected
from wfjax.sources.base import RasterSource
from wfjax.sources.reader import checked, read_image

MAX_SQUARE_DEGREES = 4
_BLOCK_SIZE = 1024
# Hansen's layer counts years from this one, with 0 for no loss. A user's may hold whole years.
_YEAR_ZERO = 2000


def loss_patches(
    source: RasterSource, box: Box, years: range, primary_only: bool, min_area_ha: float
) -> list[Event]:
    """Pixels that were lost in one year and touch, also at a corner. The box cuts patches off."""
    require(
        (box.east - box.west) * (box.north - box.south) <= MAX_SQUARE_DEGREES,
        f"The box {box} is over {MAX_SQUARE_DEGREES} square degrees. Classify it in parts.",
    )
    lost, grid = _loss_years(source, box, years, primary_only)
    events: list[Event] = []
    for outline, year in _outlines(lost, grid):
        origin = f"patch {len(events) + 1}"
        region = polygons_of(projected(outline, grid.crs, LONLAT), origin)
        if area_ha(region) >= min_area_ha:
            require(len(events) < MAX_EVENTS, "There are too many patches. Set --min_area_ha.")
            centre, columns = region.centroid, {"patch": len(events) + 1, "year": year}
            events.append(Event(origin, centre.y, centre.x, year, region=region, columns=columns))
    kind = "primary forest" if primary_only else "forest"
    require(
        events,
        f"No patch of {kind} was lost in {box} in those years. Check --bbox, --year and "
        "--min_area_ha" + ", or add --all_forest." * primary_only + "." * (not primary_only),
    )
    return events


def _outlines(lost: np.ndarray, grid: Grid) -> Iterator[tuple[shapely.Geometry, int]]:
    for outline, year in rasterio.features.shapes(lost, lost > 0, 8, grid.transform):
        yield shapely.geometry.shape(outline), int(year)


def _loss_years(
    source: RasterSource, box: Box, years: range, primary_only: bool
) -> tuple[np.ndarray, Grid]:
    """On the layer's own pixels, so that no area is changed by resampling. 0 is no loss."""
    layers = ["loss_year", *["primary_forest"] * primary_only]
    for layer in layers:
        try:
            require(source.info(layer).static, f"Layer {layer} has dates. Give one image.")
        except UserError as error:
            advice = " Or add --all_forest." * (layer == "primary_forest")
            raise UserError(f"Patches need the layer {layer}. {error}{advice}") from None
    source.fetch(dict.fromkeys(layers, (None,)), box.as_grid())
    raster = source.read("loss_year", None, box.as_grid())
    if raster is None:
        raise UserError(
            f"The box {box} is outside the loss_year layer. Give WEST,SOUTH,EAST,NORTH."
        )
    lost = np.zeros(raster.grid.shape, np.int16)
    for block in raster.grid.blocks(_BLOCK_SIZE):
        codes = checked(raster.values[block.slices], layer_named("loss_year"), None, source)
        year = np.where((codes > 0) & (codes < 100), codes + _YEAR_ZERO, codes)
        kept = (year >= years.start) & (year < years.stop)
        if primary_only and kept.any():
            kept &= read_image(source, "primary_forest", None, raster.grid.crop(block)) == 1
        kept[kept] = _in_box(raster.grid, block, kept, box)
        lost[block.slices] = np.where(kept, year, 0)
    return lost, raster.grid


def _in_box(grid: Grid, block: Window, marked: np.ndarray, box: Box) -> np.ndarray:
    rows, cols = np.nonzero(marked)
    centres = grid.crop(block).coordinates(rows + 0.5, cols + 0.5, LONLAT)
    down, across = box.as_grid().positions(*centres)
    return (down >= 0) & (down < 1) & (across >= 0) & (across < 1)
