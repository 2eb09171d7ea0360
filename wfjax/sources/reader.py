"""Any source's layers on any grid, as they were known on a given day."""

from collections.abc import Iterable

import numpy as np

from wfjax.errors import UserError
from wfjax.geo.grid import Grid
from wfjax.geo.layers import Kind, Layer, layer_named
from wfjax.geo.period import Date, Period, days
from wfjax.geo.resample import Pixels, Raster, resample
from wfjax.sources.base import RasterSource


class LayerReader:
    """Reads layers for the days of one period."""

    def __init__(self, source: RasterSource, layers: Iterable[str], period: Period) -> None:
        self.source = source
        self.infos = {layer: source.info(layer) for layer in layers}
        self._image_dates = {
            layer: {} if info.static else _newest_images(source, layer, period)
            for layer, info in self.infos.items()
        }

    def image_date(self, layer: str, day: Date) -> Date | None:
        """The date of the image that serves a day; None if there is none, or it is static."""
        return self._image_dates[layer].get(day)

    def has(self, layer: str, day: Date) -> bool:
        return self.infos[layer].static or self.image_date(layer, day) is not None

    def images(self, layer: str, days: Iterable[Date]) -> list[Date | None]:
        """The dates of the images that reading these days takes."""
        if self.infos[layer].static:
            return [None]
        return [*sorted({date for day in days if (date := self.image_date(layer, day))})]

    def read(self, layer: str, day: Date, area: Grid) -> Pixels:
        """The layer on `area` as known at the end of `day`, with NaN where it is missing."""
        date = self.image_date(layer, day)
        return read_image(self.source, layer, date, area) if self.has(layer, day) else _blank(area)

    def read_days(self, layer: str, period: Period, area: Grid) -> list[Pixels]:
        """`read` for each day, resampling an image once however many days it serves."""
        images: dict[Date | None, Pixels] = {}
        for day in period:
            if (date := self.image_date(layer, day)) not in images:
                images[date] = self.read(layer, day, area)
        return [images[self.image_date(layer, day)] for day in period]


def read_image(source: RasterSource, layer: str, date: Date | None, area: Grid) -> Pixels:
    """One image on `area`, with NaN where it is missing."""
    raster, spec = source.read(layer, date, area), layer_named(layer)
    if raster is None:
        return _blank(area)
    return resample(
        Raster(checked(raster.values, spec, date, source), raster.grid), area, spec.kind
    )


def _blank(area: Grid) -> Pixels:
    return np.full(area.shape, np.nan, np.float32)


def _newest_images(source: RasterSource, layer: str, period: Period) -> dict[Date, Date]:
    """For each day, the newest image whose whole window has ended by then, unless it is stale."""
    window_days = source.info(layer).window_days
    max_age_days = max(layer_named(layer).max_age_days, window_days - 1)
    delay = days(window_days - 1)
    candidates = Period(period.first - delay - days(max_age_days), period.last - delay)
    return {
        day: date
        for date in source.dates(layer, candidates)
        for day in Period.starting(date + delay, max_age_days + 1)
        if day in period
    }


def checked(values: Pixels, layer: Layer, date: Date | None, source: RasterSource) -> Pixels:
    """Blanks stray impossible values, and refuses an image that is full of them."""
    if (cleaned := layer.cleaned(values)) is not None:
        return cleaned
    is_fire = layer.kind is Kind.FIRE
    found = "values that are not FireMask classes" if is_fire else layer.describe_excess(values)
    where = source.info(layer.name).origin + (f", {date}" if date else "")
    raise UserError(f"Layer {layer.name} ({where}) has {found}. {source.range_advice}")
