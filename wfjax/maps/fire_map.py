"""A fire map's files: the GeoTIFF, a preview, and the areas most at risk."""

import pathlib
from typing import NamedTuple

import numpy as np
import rasterio
import rasterio.shutil
from etils import epath

from wfjax import files
from wfjax.errors import require
from wfjax.geo.period import Period
from wfjax.geo.region import Box
from wfjax.maps import geotiff, preview, top_areas
from wfjax.maps.fire_mapper import FireMapper

MAX_DATES = 366


class MapFiles(NamedTuple):
    geotiff: epath.Path
    preview: epath.Path
    top_areas: epath.Path

    @classmethod
    def named(cls, path: epath.Path) -> MapFiles:
        geotiff.require_suffix(path, "--out")
        return cls(path, path.with_suffix(".png"), path.with_name(f"{path.stem}_top_areas.geojson"))


def write_map(
    mapper: FireMapper,
    period: Period,
    out: MapFiles,
    window: int | None = None,
    calibrated: bool = True,
) -> None:
    """One band for each date of `period`. Either all three files are written, or none."""
    require(len(period) <= MAX_DATES, f"{period} is over {MAX_DATES} days. Map it in parts.")
    mapper.require_inputs(period)
    grid = mapper.grid
    # The draft is not compressed, and the map may hardly compress.
    size_bytes = 2 * 4 * grid.height * grid.width * len(period)
    files.require_space(out.geotiff.parent, size_bytes, "The map", "Give another --out.")
    with files.staged(*out) as (tif, png, geojson), geotiff.bounded_cache():
        draft = tif.with_suffix(".draft")
        _write_draft(mapper, period, draft, window, calibrated)
        top_areas.write(draft, geojson)
        rasterio.shutil.copy(draft, tif, driver="COG", **_COG_OPTIONS)
        preview.write(tif, png)


_COG_OPTIONS = {
    "compress": "deflate",
    "level": 1,
    "predictor": "yes",
    "resampling": "average",
    "bigtiff": "if_safer",
    "num_threads": "all_cpus",
}


def _write_draft(
    mapper: FireMapper, period: Period, path: pathlib.Path, window: int | None, calibrated: bool
) -> None:
    model, dates, has_values = mapper.model, list(period), False
    with geotiff.created(path, mapper.grid, len(dates), "float32", np.nan) as file:
        for date, part, logits in mapper.logits(mapper.reader(period), dates, window):
            band = 1 + (date - period.first).days
            file.write(model.probabilities(logits, calibrated), band, window=geotiff.window(part))
            has_values = has_values or not np.isnan(logits).all()
        require(
            has_values,
            f"The source has no weather in {Box.around(mapper.grid)}. Give another --bbox.",
        )
        file.descriptions = [str(date) for date in dates]
        file.update_tags(
            **geotiff.provenance(model, mapper.source.kind, mapper.source.generated),
            content="probability of fire",
            label_days=model.settings.label_days,
            calibration=f"on {model.calibration.fitted_on}" if calibrated else "none",
            **{"threshold": model.threshold} if calibrated else {},
            **{
                f"layer_{name}": mapper.source.info(name).origin
                for name in model.settings.input_layers
            },
        )
