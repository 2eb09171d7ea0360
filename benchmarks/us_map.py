"""Times `wfjax predict` with the default daily U-Net over the US grid, and multiples of it.

usage: python -m benchmarks.us_map [TIMES_THE_SIDE ...]

Weights are random and pixels generated, with no sea to skip. Weather is on GRIDMET's grid of 1/24
degree, and terrain and NDVI on one of 1/120 degree, as they come from Earth Engine.
"""

import os
import pathlib
import subprocess
import sys
import tempfile
import time

import numpy as np
import rasterio
from etils import epath

from benchmarks.timing import MEASURED_WFJAX
from tests.support.models import STATISTICS, fire_model
from tests.support.rasters import write_raster
from wfjax.geo.grid import LONLAT, Grid
from wfjax.geo.region import CONTIGUOUS_US, Box
from wfjax.settings.wildfire import WIDTH_SCHEMES


def main(folder: pathlib.Path, multiples: list[int]) -> None:
    box, random = Box.around(CONTIGUOUS_US), np.random.default_rng(0)
    for name, (mean, std) in STATISTICS.items():
        density = 120 if name in ("elevation", "ndvi") else 24
        shape = (int(density * side) for side in (box.north - box.south, box.east - box.west))
        grid = Grid.north_up(LONLAT, box.west, box.north, 1 / density, *shape)
        write_raster(
            folder / f"{name}.tif", mean + std * random.random(grid.shape, "f"), grid, tiled=True
        )
    (folder / "layers.toml").write_text(
        "".join(f'[{name}]\nfiles = "{name}.tif"\n' for name in STATISTICS)
    )

    for multiple in multiples:
        # Finer pixels stand in for a larger country.
        saved = fire_model(widths=WIDTH_SCHEMES[1], resolution_m=1000 / multiple)
        saved.write(epath.Path(folder / "model"))
        flags = [f"--workdir={folder}", f"--source={folder}", f"--out={folder / 'out/map.tif'}"]
        command = [
            *MEASURED_WFJAX,
            "predict",
            *flags,
            "--date=2020-08-01",
            "--bbox=-124.8,24.5,-66.9,49.4",
        ]
        started = time.perf_counter()
        out = subprocess.check_output(
            command, text=True, env=os.environ | {"XDG_CACHE_HOME": str(folder)}
        )
        with rasterio.open(folder / "out/map.tif") as file:
            print(
                f"{file.width:,} x {file.height:,}: {time.perf_counter() - started:.0f} s, "
                f"peak memory {float(out.split()[-1]):.2f} GB"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(pathlib.Path(scratch), [int(each) for each in sys.argv[1:]] or [1])
