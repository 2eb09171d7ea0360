"""Times `wfjax build` over the whole US grid, from a warm Earth Engine cache.

usage: python -m benchmarks.build DATA_FOLDER [DAYS ...]

Pixels are generated, and served by the tests' stand-in for Earth Engine. DATA_FOLDER gives them
real outlines: gridmet/*.nc for the country, and a FIRMS CSV in firms/ for Terra's fires.
"""

import csv
import functools
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import time

import numpy as np
import rasterio
import scipy.ndimage

from benchmarks.timing import MEASURED_WFJAX
from tests.support.earth_engine.catalogue import GRIDMET_GRID, Catalogue
from tests.support.earth_engine.server import PROJECT, serving
from tests.support.rasters import FIRST_DAY
from wfjax import files
from wfjax.geo.grid import LONLAT, Grid
from wfjax.geo.period import Date, Period
from wfjax.settings.wildfire import WildfireSettings
from wfjax.sources import open_source
from wfjax.sources.wildfire import WildfireReader


class UsCatalogue(Catalogue):
    coarse = GRIDMET_GRID
    fine = Grid.north_up(LONLAT, -129, 52, 1 / 120, 3600, 7680)

    def __init__(self, period: Period, data: pathlib.Path) -> None:
        super().__init__(period)
        with rasterio.open(next(data.glob("gridmet/*.nc"))) as file:
            self._outside = file.read_masks(1) == 0
        with next(data.glob("firms/*.csv")).open() as file:
            terra = [row for row in csv.DictReader(file) if row["satellite"] == "T"]
        # The file's first and last dates are partial days.
        whole_days = sorted({row["acq_date"] for row in terra})[1:-1]
        self._fires = [
            np.array(
                [(r["longitude"], r["latitude"]) for r in terra if r["acq_date"] == day], float
            )
            for day in whole_days
        ]

    @functools.lru_cache(maxsize=4)  # noqa: B019
    def _noise(self, name: str, date: Date | None, grid: Grid) -> np.ndarray:
        """Patches of 30 pixels with a little grain, which compresses about as real fields do."""
        random = self.random(name, date)
        patches = random.standard_normal((grid.height // 30 + 1, grid.width // 30 + 1), "f")
        smooth = scipy.ndimage.uniform_filter(patches.repeat(30, 0).repeat(30, 1), 30)
        return smooth[: grid.height, : grid.width] + 0.1 * random.standard_normal(grid.shape, "f")

    def field(
        self, name: str, date: Date | None, grid: Grid, typical: float, spread: float, step: float
    ) -> np.ndarray:
        values = np.round((typical + spread * self._noise(name, date, grid)) / step) * step
        return np.where(self._outside, np.nan, values) if grid == self.coarse else values

    def fire_mask(self, date: Date, name: str = "terra") -> np.ndarray:
        cloud = np.roll(self._noise("cloud", None, self.fine), 97 * date.toordinal(), axis=1) > 0.5
        codes = np.where(cloud, np.uint8(4), np.uint8(5))
        rows, cols = self.fine.positions(*self._fires[date.toordinal() % len(self._fires)].T)
        inside = (rows >= 0) & (rows < self.fine.height) & (cols >= 0) & (cols < self.fine.width)
        codes[rows[inside].astype(int), cols[inside].astype(int)] = 8
        return codes


def main(data: pathlib.Path, lengths: list[int]) -> None:
    longest = Period.starting(FIRST_DAY, max(lengths))
    with tempfile.TemporaryDirectory() as data_dir:
        with serving(UsCatalogue(longest, data).assets()) as server:
            os.environ["WFJAX_EE_ENDPOINT"] = server.url
            source = open_source(f"ee:{PROJECT}", data_dir=data_dir)
            images = WildfireReader(source, WildfireSettings(), longest).images(list(longest))
            source.fetch(images, source.footprint())
        cached = sum(path.stat().st_size for path in pathlib.Path(data_dir).rglob("*.zip"))
        print(
            f"Fetched {files.size_text(server.bytes_served)} in {len(server.requests)} requests; "
            f"the cache holds {files.size_text(cached)}. The server is now stopped."
        )
        for length in lengths:
            _time_build(pathlib.Path(data_dir), Period.starting(FIRST_DAY, length))


def _time_build(data_dir: pathlib.Path, period: Period) -> None:
    flags = [f"--config.data.start={period.first}", f"--config.data.end={period.last}"]
    flags += ["--config=daily_unet", f"--source=ee:{PROJECT}", f"--data_dir={data_dir}"]
    started = time.perf_counter()
    out = subprocess.check_output([*MEASURED_WFJAX, "build", *flags], text=True)
    elapsed_s, peak_gb = time.perf_counter() - started, float(out.split()[-1])
    (metadata,) = data_dir.glob("wildfire_likelihood/*/*/metadata.json")
    tiles = sum(split["tiles"] for split in files.read_json(metadata)["splits"].values())
    print(
        f"{len(period)} days: {tiles:,} tiles in {elapsed_s:.0f} s, {tiles / elapsed_s:.0f} "
        f"tiles/s, peak memory {peak_gb:.2f} GB"
    )
    shutil.rmtree(data_dir / "wildfire_likelihood")


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), [int(each) for each in sys.argv[2:]] or [30])
