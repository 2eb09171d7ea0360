"""A quick look at each layer of a source, before a long job depends on it."""

import dataclasses
import tempfile
from collections.abc import Iterator, Sequence

import numpy as np
from etils import epath

from wfjax.errors import UserError, require
from wfjax.geo import fire
from wfjax.geo.grid import Grid
from wfjax.geo.layers import Kind, layer_named
from wfjax.geo.period import Period
from wfjax.geo.resample import Pixels
from wfjax.sources.base import RasterSource
from wfjax.sources.reader import checked
from wfjax.threads import map_ahead

# Real fields span more storage steps than this. One that was scaled down twice does not.
_MIN_SPREAD_STEPS = 3


@dataclasses.dataclass(frozen=True)
class Finding:
    layer: str
    passed: bool
    text: str


def check_layers(
    source: RasterSource, layers: Sequence[str], area: Grid, period: Period
) -> Iterator[Finding]:
    with tempfile.TemporaryDirectory() as scratch:
        source = source.for_checkup(epath.Path(scratch))

        def check(layer: str) -> Finding:
            try:
                return Finding(layer, True, "; ".join(_facts(source, layer, area, period)))
            except UserError as error:
                return Finding(layer, False, str(error))

        yield from map_ahead(check, layers, threads=len(layers))


def _facts(source: RasterSource, layer: str, area: Grid, period: Period) -> list[str]:
    info, dates = source.info(layer), source.dates(layer, period, area)
    require(
        dates or info.static,
        f"{info.origin} has no image from {period}. Choose another period, or another product.",
    )
    facts = [info.origin, *source.inspect(layer, dates[0] if dates else None)]
    if len(gaps := np.diff([date.toordinal() for date in dates])):
        facts.append(f"every {np.median(gaps):g} day(s), longest gap {gaps.max()}")
    date = dates[len(dates) // 2] if dates else None
    raster = source.read(layer, date, area)
    if raster is None or np.isnan(raster.values).all():
        raise UserError(f"{info.origin} has no values in the region on {date}. Check data.region.")
    values = checked(raster.values, layer_named(layer), date, source)
    return [
        *facts,
        _describe(values, layer, info.unit, source),
        f"{np.isnan(values).mean():.0%} missing",
    ]


def _describe(values: Pixels, name: str, unit: str, source: RasterSource) -> str:
    layer = layer_named(name)
    if layer.kind is Kind.FIRE:
        clear, burning = np.mean(values == fire.CLEAR_LAND), np.sum(values == fire.FIRE)
        return f"{clear:.0%} clear land, {burning} fire pixels"
    low, high = np.nanmin(values), np.nanmax(values)
    text = f"{low:.4g} to {high:.4g} {unit}"
    # A dry day has no rain anywhere.
    flat = max(abs(low), abs(high)) < _MIN_SPREAD_STEPS * layer.step and name not in (
        "precipitation",
        "rain_rate",
    )
    require(not flat, f"Values are only {text}. {source.range_advice}")
    return text
