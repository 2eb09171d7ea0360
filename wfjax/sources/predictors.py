"""The predictors of Irvin et al. (2020, Table A2) that do not come from Landsat."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from wfjax.errors import require
from wfjax.geo.grid import LONLAT, Grid, Window, transformer
from wfjax.geo.layers import layer_named
from wfjax.geo.period import Date, Period
from wfjax.geo.region import Box
from wfjax.geo.resample import Pixels
from wfjax.progress import progress
from wfjax.settings.forest import DriverSettings
from wfjax.sources.base import Images, RasterSource
from wfjax.sources.reader import checked, read_image

Places = Float[np.ndarray, " events"]

_STATISTICS: dict[str, Callable[[np.ndarray], Any]] = {
    "mean": np.nanmean,
    "min": np.nanmin,
    "max": np.nanmax,
}
_ALBEDO_LAYERS = ("shortwave_up", "shortwave_down")


def terrain(source: RasterSource, grid: Grid) -> tuple[Pixels, Pixels, Pixels]:
    """Elevation in metres, slope in degrees, and the bearing in degrees that the slope faces."""
    elevation = read_image(source, "elevation", None, grid)
    rise_south, rise_east = np.gradient(elevation, grid.pixel_size_m)
    slope = np.rad2deg(np.arctan(np.hypot(rise_south, rise_east)))
    return elevation, slope, np.rad2deg(np.arctan2(-rise_east, rise_south)) % 360


def static_images(source: RasterSource, settings: DriverSettings) -> Images:
    layers = [*["elevation"] * settings.terrain, *settings.site_layers]
    for layer in layers:
        require(source.info(layer).static, f"Layer {layer} has dates. Give one image for all time.")
    return dict.fromkeys(layers, (None,))


def site_values(source: RasterSource, layers: Sequence[str], grid: Grid) -> dict[str, float]:
    centre = grid.crop(Window(grid.height // 2, grid.width // 2, 1, 1))
    return {layer: read_image(source, layer, None, centre).item() for layer in layers}


class Climate:
    """The mean, minimum and maximum of daily values over the years before each event.

    Events are many and climate pixels large, so each day is read once, for all of them.
    """

    def __init__(
        self,
        source: RasterSource,
        settings: DriverSettings,
        longitudes: Places,
        latitudes: Places,
        years: Places,
    ) -> None:
        self._source, self._settings = source, settings
        self._places, self._years = (longitudes, latitudes), years
        self.area = Box.around_points(longitudes.tolist(), latitudes.tolist()).as_grid()

    @staticmethod
    def names(settings: DriverSettings) -> list[str]:
        return [
            f"{name}_{statistic}" for name in _quantities(settings) for statistic in _STATISTICS
        ]

    def images(self) -> Images:
        wanted = {
            year - back
            for year in self._years.tolist()
            for back in range(1, self._settings.climate_years + 1)
        }
        period = Period(Date(min(wanted), 1, 1), Date(max(wanted), 12, 31))
        return {
            layer: [date for date in self._source.dates(layer, period) if date.year in wanted]
            for layer in self._settings.climate_layers
        }

    def values(self) -> list[dict[str, float]]:
        images = self.images()
        self._source.fetch(images, self.area)
        dates = sorted({date for own in images.values() for date in own if date})
        years_back = self._years - np.array([date.year for date in dates], int)[:, None]
        counted = (years_back >= 1) & (years_back <= self._settings.climate_years)

        def series(name: str) -> np.ndarray:
            if name == "albedo" and name not in images:
                up, down = map(series, _ALBEDO_LAYERS)
                return up / np.where(down > 0, down, np.nan)
            held = set(images[name])
            days = [
                self._on_day(name, date) if date in held else np.full(len(self._years), np.nan)
                for date in dates
            ]
            return np.where(counted, np.array(days, np.float32).reshape(counted.shape), np.nan)

        results: list[dict[str, float]] = [{} for _ in self._years]
        for name in progress(_quantities(self._settings), "Reading climate", "layers"):
            for result, days in zip(results, series(name).T, strict=True):
                if not np.isnan(days).all():
                    result |= {f"{name}_{key}": float(f(days)) for key, f in _STATISTICS.items()}
        return results

    def _on_day(self, layer: str, date: Date) -> Places:
        """The value of the pixel that holds each event."""
        found = np.full(len(self._years), np.nan, np.float32)
        if raster := self._source.read(layer, date, self.area):
            grid, values = (
                raster.grid,
                checked(raster.values, layer_named(layer), date, self._source),
            )
            rows, cols = np.floor(
                grid.positions(*transformer(LONLAT, grid.crs).transform(*self._places))
            )
            inside = (rows >= 0) & (rows < grid.height) & (cols >= 0) & (cols < grid.width)
            found[inside] = values[rows[inside].astype(int), cols[inside].astype(int)]
        return found


def _quantities(settings: DriverSettings) -> list[str]:
    """Albedo, which CFSv2 lacks, is the ratio of two fluxes that it has."""
    layers = settings.climate_layers
    return list(dict.fromkeys([*layers, *["albedo"] * (set(_ALBEDO_LAYERS) <= set(layers))]))
