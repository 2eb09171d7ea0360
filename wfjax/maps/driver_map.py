"""A driver map's files: the regions, a summary, and perhaps the pixels."""

import contextlib
import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from etils import epath

from wfjax import files
from wfjax.errors import choose
from wfjax.events.event import Event
from wfjax.inference.driver_model import DriverModel
from wfjax.maps import driver_pixels, driver_table, geotiff
from wfjax.maps.drivers import classify
from wfjax.maps.region_views import Unseen, View


@dataclasses.dataclass(frozen=True)
class DriverFiles:
    regions: epath.Path
    pixels: epath.Path | None = None

    def __post_init__(self) -> None:
        choose(driver_table.FORMATS, self.regions.suffix.lower(), "ending of --out:")
        if self.pixels:
            geotiff.require_suffix(self.pixels, "--pixels")

    @property
    def paths(self) -> list[epath.Path]:
        summary = self.regions.with_name(f"{self.regions.stem}_summary.csv")
        return [self.regions, summary, *filter(None, [self.pixels])]


def write_drivers(
    model: DriverModel,
    events: Sequence[Event],
    views: Iterable[View | Unseen],
    radius_m: float,
    tags: dict[str, str],
    out: DriverFiles,
) -> list[list[Any]]:
    """Writes all of the files or none, and returns the summary's rows."""
    with files.staged(*out.paths) as (regions, summary, *pixels), contextlib.ExitStack() as opened:
        paint = None
        for path in pixels:
            paint = opened.enter_context(
                driver_pixels.painter(path, events, radius_m, model.classes, tags)
            )
        verdicts = classify(model, events, views, paint)
        generated = tags["generated"] == "true"
        columns = driver_table.tabulate(events, verdicts, model.classes, radius_m, generated)
        driver_table.write(regions, events, columns)
        rows = driver_table.summary(events, columns)
        summary.write_bytes(files.as_csv(rows))
    return rows
