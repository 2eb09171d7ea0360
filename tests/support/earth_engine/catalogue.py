"""The wildfire assets, with real ids, bands, units, grids and time stamps, and made-up pixels."""

import datetime
import functools
import zlib

import numpy as np

from tests.support.earth_engine.graph import stored_image
from tests.support.rasters import FIRST_DAY, write_raster
from wfjax.geo.grid import LONLAT, Grid, Window
from wfjax.geo.period import Period, days

GRIDMET_GRID = Grid.north_up(LONLAT, -124.7875, 49.4208333333, 1 / 24, 585, 1386)
# Band: layer, typical value, spread, and the provider's precision.
GRIDMET_BANDS = {
    "pr": ("precipitation", 10, 2, 0.1),
    "sph": ("humidity", 0.007, 0.001, 1e-5),
    "th": ("wind_direction", 200, 25, 1),
    "vs": ("wind_speed", 5, 0.8, 0.1),
    "tmmn": ("min_temperature", 285, 4, 0.1),
    "tmmx": ("max_temperature", 302, 4, 0.1),
    "erc": ("erc", 60, 10, 1),
}
REGION = (-124.4, 39.3, -122.6, 40.7)


class Catalogue:
    """Rasters over northern California, with the sea to the west. They are made on demand."""

    coarse = GRIDMET_GRID.crop(Window(190, 0, 70, 70))
    fine = Grid.north_up(LONLAT, -125, 41.5, 1 / 120, 360, 400)

    def __init__(self, period=None):
        self.period = period or Period.starting(FIRST_DAY, 26)
        lead_in = Period(self.period.first - days(32), self.period.last)
        self.dates = {
            "weather": list(self.period),
            # The satellite misses one day.
            "fire": [date for date in self.period if date != self.period.first + days(11)],
            "drought": [date for date in lead_in if date.timetuple().tm_yday % 5 == 0],
            "ndvi": [date for date in lead_in if date.timetuple().tm_yday % 8 == 1],
        }

    @staticmethod
    def random(name, date):
        return np.random.default_rng([zlib.crc32(name.encode()), date.toordinal() if date else 0])

    def sea(self, grid):
        return grid.transform.c + (np.arange(grid.width) + 0.5) * grid.transform.a < -124.15

    def field(self, name, date, grid, typical, spread, precision):
        noise = self.random(name, date).standard_normal(grid.shape, np.float32).clip(-4, 4)
        values = np.round((typical + spread * noise) / precision) * precision
        return np.where(self.sea(grid), np.nan, values).astype(np.float32)

    def fire_mask(self, date, name="terra"):
        random = self.random(name, date)
        codes = np.where(random.random(self.fine.shape) < 0.1, 4, 5).astype(np.uint8)
        codes[:, self.sea(self.fine)] = 3
        for row, col in random.integers((110, 120), (250, 280), (2, 2)):
            codes[row : row + 2, col : col + 3] = 8
        return codes

    def layers(self):
        """For each layer, its grid and a function for each date's stored values."""

        def series(dates, name, grid, *numbers):
            return grid, {
                date: functools.partial(self.field, name, date, grid, *numbers) for date in dates
            }

        weather = {
            layer: series(self.dates["weather"], layer, self.coarse, *numbers)
            for layer, *numbers in GRIDMET_BANDS.values()
        }
        return weather | {
            "elevation": series([None], "elevation", self.fine, 900, 200, 1),
            "drought": series(self.dates["drought"], "drought", self.coarse, -1, 1.5, 0.01),
            "ndvi": series(self.dates["ndvi"], "ndvi", self.fine, 0.5, 0.1, 1e-4),
            "fire": (
                self.fine,
                {date: functools.partial(self.fire_mask, date) for date in self.dates["fire"]},
            ),
        }

    def assets(self):
        layers = self.layers()

        def collection(bands, hour=0):
            grid, images = layers[next(iter(bands.values()))]
            return [
                stored_image(
                    grid,
                    {band: layers[layer][1][date] for band, layer in bands.items()},
                    stamp(date, hour),
                )
                for date in images
            ]

        return {
            "USGS/SRTMGL1_003": stored_image(
                self.fine, {"elevation": layers["elevation"][1][None]}
            ),
            "IDAHO_EPSCOR/GRIDMET": collection(
                {band: each[0] for band, each in GRIDMET_BANDS.items()}, 6
            ),
            "GRIDMET/DROUGHT": collection({"pdsi": "drought"}, 6),
            "NASA/VIIRS/002/VNP13A1": collection({"NDVI": "ndvi"}),
            "MODIS/061/MOD14A1": collection({"FireMask": "fire"}),
        }

    def write(self, folder):
        """The same rasters as a local source."""
        extras = {
            "ndvi": "window_days = 16",
            "min_temperature": 'unit = "K"',
            "max_temperature": 'unit = "K"',
        }
        manifest = []
        for layer, (grid, images) in self.layers().items():
            pattern = "elevation.tif" if None in images else f"{layer}_{{date:%Y%m%d}}.tif"
            for date, make in images.items():
                write_raster(folder / pattern.format(date=date), make(), grid)
            manifest += [f"[{layer}]", f'files = "{pattern}"', extras.get(layer, "")]
        (folder / "layers.toml").write_text("\n".join(manifest))
        return folder


def stamp(date, hour=0):
    return datetime.datetime.combine(date, datetime.time(hour), datetime.UTC)
