"""The generated landscape as a source, on the cadences of the real layers."""

import functools
from collections.abc import Sequence
from typing import Any

from wfjax.errors import choose
from wfjax.geo.channels import PAPER_CHANNELS
from wfjax.geo.grid import Grid, window_over
from wfjax.geo.layers import LAYERS
from wfjax.geo.period import Date, Period
from wfjax.geo.region import US_ALBERS
from wfjax.geo.resample import Pixels, Raster
from wfjax.sources.base import LayerInfo, RasterSource
from wfjax.sources.demo.landscape import NDVI_WINDOW_DAYS, SIZE_KM, Landscape

# Raise this whenever a seed gives other pixels, so that built datasets are not reused.
_LANDSCAPE_VERSION = 1
_CADENCE_DAYS = dict.fromkeys((*PAPER_CHANNELS, "fire"), 1) | {"ndvi": 8, "drought": 5}
_WEST_M, _NORTH_M = -2_340_000, 2_200_000


@functools.cache
def _grid(size: int) -> Grid:
    return Grid.north_up(US_ALBERS, _WEST_M, _NORTH_M, 1000 * SIZE_KM / size, size, size)


class DemoSource(RasterSource):
    kind = "demo"
    generated = True

    def __init__(self, seed: int = 0) -> None:
        self._landscape = Landscape(seed)

    def identity(self, layers: Sequence[str]) -> Any:
        return {"seed": self._landscape.seed, "version": _LANDSCAPE_VERSION}

    def footprint(self) -> Grid:
        return _grid(SIZE_KM)

    def period(self) -> Period:
        return Period(Date(2019, 1, 1), Date(2020, 12, 31))

    def info(self, layer: str) -> LayerInfo:
        choose(_CADENCE_DAYS, layer, "layer of the demo source")
        window_days = NDVI_WINDOW_DAYS if layer == "ndvi" else 1
        return LayerInfo("generated", LAYERS[layer].unit, layer == "elevation", window_days)

    def dates(self, layer: str, period: Period) -> list[Date]:
        if self.info(layer).static:
            return []
        return [date for date in period if date.toordinal() % _CADENCE_DAYS[layer] == 0]

    def read(self, layer: str, date: Date | None, area: Grid) -> Raster | None:
        values = self._image(layer, date)
        grid = _grid(len(values))
        window = window_over(grid, area)
        return Raster(values[window.slices], grid.crop(window)) if window else None

    def _image(self, layer: str, date: Date | None) -> Pixels:
        if date is None:
            return self._landscape.elevation()
        if layer == "fire":
            return self._landscape.fire_mask(date.toordinal())
        if layer == "ndvi":
            return self._landscape.ndvi(date.toordinal())
        return self._landscape.weather(date.toordinal())[layer]
