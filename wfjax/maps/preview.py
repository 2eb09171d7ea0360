"""A fire map as a picture."""

import math
import pathlib

import numpy as np
import rasterio
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from rasterio.enums import Resampling

from wfjax.geo.period import Date, Period
from wfjax.geo.region import Box
from wfjax.maps import geotiff

_PIXELS_ACROSS = 1000
_MAX_PANELS = 12
_DECADES = 4
_NO_DATA_COLOUR = "#d5dde3"


def write(fire_map: pathlib.Path, path: pathlib.Path) -> None:
    with rasterio.open(fire_map) as file:
        bands = np.unique(np.linspace(1, file.count, _MAX_PANELS).round().astype(int)).tolist()
        across = math.ceil(math.sqrt(len(bands)))
        shrink = max(across * max(file.shape) / _PIXELS_ACROSS, 1)
        shape = tuple(math.ceil(side / shrink) for side in file.shape)
        maps = [file.read(band, out_shape=shape, resampling=Resampling.average) for band in bands]
        dates = [Date.fromisoformat(file.descriptions[band - 1]) for band in bands]
        tags, box = file.tags(), Box.around(geotiff.grid_of(file))

    down, label_days = math.ceil(len(bands) / across), int(tags["label_days"])
    tallness = np.clip(down * shape[0] / (across * shape[1]), 0.3, 1.2)
    figure = Figure(figsize=(8, 1.1 + 6.6 * tallness), layout="constrained")
    highest = float(np.fmax.reduce(maps, axis=None, initial=1e-12))
    scale = LogNorm(highest / 10**_DECADES, highest, clip=True)
    for index, (values, date) in enumerate(zip(maps, dates, strict=True), 1):
        axes = figure.add_subplot(
            down, across, index, facecolor=_NO_DATA_COLOUR, xticks=[], yticks=[]
        )
        image = axes.imshow(
            np.maximum(values, highest / 10**_DECADES),
            "inferno",
            scale,
            alpha=1.0 * ~np.isnan(values),
        )
        axes.set_title(str(Period.starting(date, label_days) if label_days > 1 else date), size=9)
    figure.colorbar(image, ax=figure.axes, shrink=0.8, label="Probability of fire in a pixel")
    warning = " (generated data, not a real forecast)" * (tags["generated"] == "true")
    figure.suptitle(f"Wildfire likelihood{warning}")
    figure.supxlabel(
        f"West, south, east, north: {box}. Calibration: {tags['calibration']}.", size=8
    )
    figure.savefig(path, format="png", dpi=130)
