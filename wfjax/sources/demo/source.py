"""The generated landscapes as a source, on the cadences of the real layers."""

import functools
from collections.abc import Sequence
from typing import Any

from affine import Affine

from wfjax.errors import choose
from wfjax.geo.channels import PAPER_CHANNELS
from wfjax.geo.grid import Grid, Window, window_over
from wfjax.geo.layers import LAYERS
from wfjax.geo.period import Date, Period
from wfjax.geo.region import US_ALBERS
from wfjax.geo.resample import Pixels, Raster
from wfjax.sources.base import LayerInfo, RasterSource
from wfjax.sources.demo import forest
from wfjax.sources.demo.landscape import NDVI_WINDOW_DAYS, SIZE_KM, Landscape

# Raise this whenever a seed gives other pixels, so that built datasets are not reused.
_LANDSCAPE_VERSION = 1
_COAST_GRID = Grid.north_up(US_ALBERS, -2_340_000, 2_200_000, 1000, SIZE_KM, SIZE_KM)
_COAST_LAYERS = (*PAPER_CHANNELS, "fire")
_FOREST_LAYERS = (*forest.SCENE_LAYERS, *forest.STATIC_LAYERS, *forest.CLIMATE)
# Days between images; 0 for a static layer. Only every eighth Landsat pass is generated.
_CADENCE_DAYS = (
    dict.fromkeys((*_COAST_LAYERS, *forest.CLIMATE), 1)
    | {"ndvi": 8, "drought": 5}
    | dict.fromkeys(forest.SCENE_LAYERS, 128)
    | dict.fromkeys(forest.STATIC_LAYERS, 0)
)


@functools.cache
def _with_side(grid: Grid, side: int) -> Grid:
    return Grid(grid.crs, grid.transform @ Affine.scale(grid.width / side), side, side)


class DemoSource(RasterSource):
    """A fire-prone coast in California's place, and a rainforest in Borneo's."""

    kind = "demo"
    generated = True

    def __init__(self, seed: int = 0) -> None:
        self._coast, self._forest = Landscape(seed), forest.Forest(seed)

    def identity(self, layers: Sequence[str]) -> Any:
        return {"seed": self._coast.seed, "version": _LANDSCAPE_VERSION}

    def footprint(self) -> Grid:
        return _COAST_GRID

    def extent(self, layer: str) -> Grid:
        return _COAST_GRID if layer in _COAST_LAYERS else forest.FINE_GRID

    def period(self) -> Period:
        return Period(Date(2019, 1, 1), Date(2020, 12, 31))

    def info(self, layer: str) -> LayerInfo:
        static = not choose(_CADENCE_DAYS, layer, "layer of the demo source")
        return LayerInfo(
            "generated", LAYERS[layer].unit, static, NDVI_WINDOW_DAYS if layer == "ndvi" else 1
        )

    def dates(self, layer: str, period: Period, area: Grid | None = None) -> list[Date]:
        if self.info(layer).static:
            return []
        cadence = _CADENCE_DAYS[layer]
        first = -(-period.first.toordinal() // cadence) * cadence
        return [Date.fromordinal(day) for day in range(first, period.last.toordinal() + 1, cadence)]

    def read(self, layer: str, date: Date | None, area: Grid) -> Raster | None:
        day = date.toordinal() if date else 0
        if layer in _FOREST_LAYERS:
            grid = _with_side(forest.FINE_GRID, forest.pixels_across(layer))
            if window := window_over(grid, area):
                return Raster(self._forest_image(layer, day, window), grid.crop(window))
        if layer in _COAST_LAYERS:
            values = self._coast_image(layer, day)
            grid = _with_side(_COAST_GRID, len(values))
            if window := window_over(grid, area):
                return Raster(values[window.slices], grid.crop(window))
        return None

    def _forest_image(self, layer: str, day: int, window: Window) -> Pixels:
        if layer in forest.SCENE_LAYERS:
            return self._forest.scene(layer, day, window)
        return (self._forest.climate(layer, day) if day else self._forest.static(layer))[
            window.slices
        ]

    def _coast_image(self, layer: str, day: int) -> Pixels:
        if layer == "elevation":
            return self._coast.elevation()
        if layer == "fire":
            return self._coast.fire_mask(day)
        return self._coast.ndvi(day) if layer == "ndvi" else self._coast.weather(day)[layer]
