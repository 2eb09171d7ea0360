"""A wildfire model over a source: which pixels and dates a map can have, and their logits."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
from affine import Affine

from wfjax.errors import UserError, require
from wfjax.geo.channels import layer_of
from wfjax.geo.grid import Grid, Window, window_over
from wfjax.geo.period import Date, Period, days
from wfjax.geo.region import MAX_REGION_PIXELS, Box, covering, metric_grid
from wfjax.inference.fire_model import FireModel
from wfjax.progress import progress
from wfjax.sources.base import RasterSource, require_room_to_fetch
from wfjax.sources.wildfire import Inputs, WildfireReader

_EARLIEST_INPUT = Date(1979, 1, 1)
# Sources may hold forecasts.
_FURTHEST_FORECAST = days(60)
_WORLDWIDE_M = 12e6
# The resampler keeps the geometry of recent areas, which for whole windows is a gigabyte.
_BLOCK_SIZE = 384


@dataclasses.dataclass(frozen=True)
class FireMapper:
    """The map is the `area` of `canvas`, which is all that the network may see.

    A pixel's value depends on the model, the source and the date, and not on the area asked for.
    """

    model: FireModel
    source: RasterSource
    canvas: Grid
    area: Window

    @classmethod
    def over(cls, model: FireModel, source: RasterSource, place: Grid | None = None) -> FireMapper:
        """With no `place`, where the source has every input; if worldwide, the training region."""
        _check_units(model, source)
        extent, trained = _extent(model, source), training_grid(model)
        wanted = place or extent or trained or source.footprint()
        lattice = _lattice(model, trained, extent or wanted)
        area = covering(lattice, wanted)
        bounds = covering(lattice, extent) if extent else area and area.widened(model.halo)
        if area and bounds:
            bounds = _snapped(bounds, model.stride, both_ends=not extent)
            area = area.seen_from(bounds).within(bounds[2:])
        if not (area and bounds and area.height and area.width):
            reach = f" The source covers {Box.around(extent)}." if extent else ""
            raise UserError(
                f"The box {Box.around(wanted)} is outside the source.{reach} Check --bbox."
            )
        require(
            area.height * area.width <= MAX_REGION_PIXELS,
            f"The map would be {area.width:,} x {area.height:,} pixels, and the limit is "
            f"{MAX_REGION_PIXELS:,}. Give a smaller --bbox.",
        )
        return cls(model, source, lattice.crop(bounds), area)

    @property
    def grid(self) -> Grid:
        return self.canvas.crop(self.area)

    def reader(self, period: Period, labels: bool = False) -> WildfireReader:
        return WildfireReader(self.source, self.model.settings, period, labels)

    def require_inputs(self, period: Period) -> None:
        reader = self.reader(period)
        for date in period:
            for layer, day in reader.lacking(date):
                raise UserError(
                    f"A map of {date} needs {layer} for {day}, which the source does not have. "
                    f"The latest date that works is {self.latest_date()}."
                )

    def latest_date(self) -> Date:
        last = Date.today() + _FURTHEST_FORECAST
        # Listing decades of images is slow, and seldom needed.
        for period in (Period.ending(last, 400), Period(_EARLIEST_INPUT, last)):
            reader = self.reader(period)
            if date := next((d for d in reversed(list(period)) if not reader.lacking(d)), None):
                return date
        raise UserError("No date has all of the model's inputs. See `wfjax doctor --source`.")

    def logits(
        self, reader: WildfireReader, dates: Sequence[Date], window: int | None = None
    ) -> Iterator[tuple[Date, Window, np.ndarray]]:
        """Streams the maps of `dates`, as windows of `grid`."""
        panes = self.model.panes(self.canvas.shape, self.area, window)
        seen = self.canvas.crop(self.area.widened(self.model.halo).within(self.canvas.shape))
        require_room_to_fetch(self.source.fetch_cost(images := reader.images(dates), seen))
        self.source.fetch(images, seen)

        def read(date: Date, window: Window) -> Inputs:
            area, inputs = self.canvas.crop(window), {}
            for block in area.blocks(_BLOCK_SIZE):
                for name, values in reader.inputs(date, area.crop(block)).items():
                    if name not in inputs:
                        inputs[name] = np.empty((*values.shape[:-2], *area.shape), values.dtype)
                    inputs[name][(..., *block.slices)] = values
            return inputs

        jobs = ((date, pane) for date in dates for pane in panes)
        found = self.model.logits(jobs, self.canvas.shape, read)
        for date, kept, logits in progress(
            found, "Mapping", "windows", total=len(dates) * len(panes)
        ):
            yield date, kept.seen_from(self.area), logits


def _check_units(model: FireModel, source: RasterSource) -> None:
    """Sources convert the catalogue's layers. A user's own layer comes as it is stored."""
    for channel in model.channels:
        unit = source.info(layer_of(channel.name).name).unit
        require(
            unit == channel.unit or not (unit and channel.unit),
            f"The source has {channel.name} in {unit}, and the model needs {channel.unit}. "
            "Set that layer's scale, offset and unit.",
        )


def _extent(model: FireModel, source: RasterSource) -> Grid | None:
    """That of the smallest input layer; None if no one projection would suit it."""
    extents = filter(None, map(source.extent, model.settings.input_layers))
    extent = min(extents, key=lambda g: g.height * g.width * g.pixel_size_m**2, default=None)
    return extent if extent and extent.width * extent.pixel_size_m < _WORLDWIDE_M else None


def training_grid(model: FireModel) -> Grid | None:
    grid = model.saved.metadata.get("grid")
    return Grid(grid["crs"], Affine(*grid["transform"]), *grid["shape"]) if grid else None


def _lattice(model: FireModel, trained: Grid | None, place: Grid) -> Grid:
    """The training data's own pixels if `place` is near them; else ones that suit it."""
    if trained and window_over(trained, place) and covering(trained, place):
        return trained
    own = metric_grid(place, model.settings.resolution_m)
    if trained and own.crs == trained.crs and place.crs != own.crs:
        return trained
    if place.crs == own.crs:
        return own
    # Every box in this projection gets the same origin, and so the same pooling windows.
    row, col = own.origin_index
    return own.crop(Window(-row, -col, 1, 1))


def _snapped(window: Window, stride: int, both_ends: bool) -> Window:
    top, left = window.row % stride, window.col % stride
    height, width = window.height + top, window.width + left
    if both_ends:
        height, width = height + -height % stride, width + -width % stride
    return Window(window.row - top, window.col - left, height, width)
