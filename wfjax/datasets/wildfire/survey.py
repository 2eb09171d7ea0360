"""The grid and dates that a source and settings allow, before any pixel is read."""

import dataclasses

from wfjax.datasets.builder import SPLITS
from wfjax.datasets.wildfire import splits
from wfjax.errors import require
from wfjax.geo.grid import Grid
from wfjax.geo.layers import layer_named
from wfjax.geo.period import Date, Period
from wfjax.geo.region import MAX_REGION_PIXELS, Box, metric_grid
from wfjax.settings.wildfire import WildfireSettings
from wfjax.sources.base import RasterSource
from wfjax.sources.wildfire import WildfireReader

MAX_PERIOD_YEARS = 60


@dataclasses.dataclass(frozen=True)
class Survey:
    """What there is to sample from.

    Attributes:
        dates: For each block, the first days of the labels that have inputs.
        ground_layers: The layers without which a pixel, or a date, carries no loss.
    """

    reader: WildfireReader
    grid: Grid
    period: Period
    dates: dict[Period, list[Date]]
    ground_layers: list[str]

    @property
    def all_dates(self) -> list[Date]:
        return [date for block in self.dates.values() for date in block]

    def missing_days(self) -> dict[str, list[Date]]:
        """For each layer, the days of the period on which it has no usable image."""
        layers = self.reader.layers
        missing = {
            name: [d for d in self.period if not layers.has(name, d)] for name in layers.infos
        }
        return {name: found for name, found in missing.items() if found}


def survey(source: RasterSource, settings: WildfireSettings) -> Survey:
    period = settings.period_within(source.period())
    require(
        len(period) <= 366 * MAX_PERIOD_YEARS,
        f"The period {period} is over {MAX_PERIOD_YEARS} years. Set data.start and data.end.",
    )
    grid = _region_grid(source, settings)
    reader = WildfireReader(source, settings, period)
    has = reader.layers.has
    for layer, info in reader.layers.infos.items():
        require(
            any(has(layer, day) for day in reader.days),
            f"Layer {layer} ({info.origin}) has no image for {period}. Check its dates, and "
            "data.start and data.end.",
        )
    weather = [layer for layer in settings.input_layers if layer_named(layer).is_weather]
    ground_layers = weather or settings.input_layers
    input_days = {day for day in reader.days if any(has(layer, day) for layer in ground_layers)}
    first_input_day = min(input_days)

    def usable(date: Date) -> bool:
        inputs = settings.input_period(date)
        observed = any(has("fire", day) for day in settings.label_period(date))
        return observed and inputs.first >= first_input_day and inputs.last in input_days

    dates = {
        block: list(filter(usable, splits.label_dates(block, settings.label_days)))
        for block in splits.blocks(period, settings)
    }
    weeks = sum(map(bool, dates.values()))
    require(
        weeks >= len(SPLITS),
        f"{period} has too few weeks: {weeks} with both inputs and labels, where training, "
        "validation and test need one each. Use a longer period, or lower data.input_days and "
        "data.label_days.",
    )
    return Survey(reader, grid, period, dates, ground_layers)


def _region_grid(source: RasterSource, settings: WildfireSettings) -> Grid:
    footprint = Box(*settings.region).as_grid() if settings.region else source.footprint()
    grid = metric_grid(footprint, settings.resolution_m, settings.crs)
    size = f"The region is {grid.width:,} x {grid.height:,} pixels of {settings.resolution_m:g} m"
    require(
        min(grid.shape) >= settings.tile_size,
        f"{size}, less than one tile of {settings.tile_size}. Lower data.tile_size or "
        "data.resolution_m, or widen data.region.",
    )
    require(
        grid.height * grid.width <= MAX_REGION_PIXELS,
        f"{size}, and the limit is {MAX_REGION_PIXELS:,} pixels. Narrow data.region or raise "
        "data.resolution_m.",
    )
    return grid
