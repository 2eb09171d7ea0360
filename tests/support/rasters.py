"""A small world of known arrays, written as GeoTIFFs with a layers.toml."""

import datetime

import numpy as np
import rasterio
from affine import Affine

from wfjax.geo.grid import Grid
from wfjax.geo.layers import LAYERS
from wfjax.geo.period import Period

FIRST_DAY = datetime.date(2020, 7, 1)
GRID = Grid("EPSG:32610", Affine(1000, 0, 600_000, 0, -1000, 4_300_000), 60, 72)
WEATHER = {
    "precipitation": (0, 20),
    "humidity": (0.002, 0.01),
    "wind_direction": (10, 350),
    "wind_speed": (1, 9),
    "min_temperature": (5, 15),
    "max_temperature": (20, 38),
    "erc": (10, 90),
}
SEA_COLUMNS = 6


def day(number):
    return FIRST_DAY + datetime.timedelta(days=number)


def write_raster(path, values, grid=GRID, descriptions=None, **options):
    bands = np.asarray(values).reshape(-1, *grid.shape)
    path.parent.mkdir(parents=True, exist_ok=True)
    profile = {"driver": "GTiff", "crs": grid.crs, "transform": grid.transform} | options
    with rasterio.open(
        path,
        "w",
        height=grid.height,
        width=grid.width,
        count=len(bands),
        dtype=bands.dtype,
        **profile,
    ) as file:
        file.write(bands)
        if descriptions:
            file.descriptions = descriptions
    return path


class World:
    """`layers[name][date]` on one grid, with the sea to the west and fires where ERC is high."""

    def __init__(self, days=40, seed=0):
        random = np.random.default_rng(seed)
        self.period = Period.starting(FIRST_DAY, days)

        def field(low, high):
            values = random.uniform(low, high, GRID.shape).astype(np.float32)
            values[:, :SEA_COLUMNS] = np.nan
            return values

        self.layers = {
            name: {d: field(*span) for d in self.period} for name, span in WEATHER.items()
        }
        self.layers["elevation"] = {None: field(0, 2000)}
        self.layers["drought"] = {day(n): field(-4, 4) for n in range(-5, days, 5)}
        self.layers["ndvi"] = {day(n): field(0, 0.9) for n in range(-24, days, 8)}
        self.layers["fire"] = {}
        for date in self.period:
            codes = np.where(random.random(GRID.shape) < 0.2, 4, 5).astype(np.uint8)
            codes[:, :SEA_COLUMNS] = 3
            for _ in range(random.integers(1, 3)):
                row, col = random.integers((0, SEA_COLUMNS), (58, 40))
                codes[row : row + 2, col : col + 3] = random.integers(7, 10)
                if (before := date - datetime.timedelta(days=1)) in self.period:
                    self.layers["erc"][before][row : row + 2, col : col + 3] = 120
            self.layers["fire"][date] = codes

    def write(self, folder):
        manifest = []
        for name, images in self.layers.items():
            pattern = "elevation.tif" if None in images else f"{name}/{{date:%Y-%m-%d}}.tif"
            for date, values in images.items():
                write_raster(folder / pattern.format(date=date), values)
            manifest.append(
                f'[{name}]\nfiles = "{pattern}"\n' + "window_days = 16\n" * (name == "ndvi")
            )
        assert self.layers.keys() <= LAYERS.keys()
        (folder / "layers.toml").write_text("\n".join(manifest))
        return folder
