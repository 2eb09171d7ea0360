"""The images that show a region to a driver model, from a release's files or from a source."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import shapely
import shapely.affinity

from wfjax.chips import release as release_files
from wfjax.chips.layout import Chip, disc
from wfjax.chips.rebuilt import ChipReader, in_pixels
from wfjax.errors import require
from wfjax.events.event import Event
from wfjax.events.release import Release
from wfjax.geo.grid import Grid, Window
from wfjax.geo.shapes import Mask
from wfjax.inference.driver_model import DriverModel
from wfjax.settings.forest import PIXEL_SIZE_M
from wfjax.sources.base import RasterSource
from wfjax.sources.landsat import Rgb, image_scale, scene_period
from wfjax.threads import map_ahead

MAX_CHIPS_PER_REGION = 400


class View(NamedTuple):
    """A chip that shows some of an event's region, and the image of it that the model gets."""

    event: int
    grid: Grid
    chip: Chip
    image: Rgb
    mask: Mask

    @classmethod
    def of(cls, number: int, event: Event, grid: Grid, chip: Chip, radius_m: float) -> View:
        scene = chip.closest_scene(event.year)
        image = chip.composite if scene < 0 else chip.scenes[scene][1]
        return cls(number, grid, chip, image, chip.mask(radius_m, event.origin))


class Unseen(NamedTuple):
    """Some or all of an event's region, which nothing shows."""

    event: int
    share: float
    reason: str


def from_release(
    model: DriverModel, release: Release, events: Sequence[Event], radius_m: float
) -> Iterator[View | Unseen]:
    _require_scale(model, release_files.IMAGE_SCALE)
    have = release_files.layout_of(release, events).predictors
    lacking = [name for name in model.predictors if name not in have]
    require(
        not lacking,
        f"The model needs {len(lacking)} predictors that no event has, such as "
        f"{', '.join(lacking[:3])}. Add the auxiliary files, or use a model without fusion.",
    )

    def look(number: int) -> View | Unseen:
        event = events[number]
        if not release_files.has_composite(release, event):
            return Unseen(number, 1, f"there is no {event.folder}/images/visible/composite.png")
        chip = release_files.read_chip(release, None, event)
        grid = release_files.grid_of(event, chip.composite.shape[:2])
        return View.of(number, event, grid, chip, radius_m)

    return map_ahead(look, range(len(events)))


def from_source(
    model: DriverModel, source: RasterSource, events: Sequence[Event], radius_m: float
) -> Iterator[View | Unseen]:
    """A region that is larger than a chip gets several, each with its own clear scenes."""
    settings = model.saved.spec.data
    _require_scale(model, image_scale(settings))
    if not model.predictors:
        unused = {"infrared": False, "terrain": False, "site_layers": (), "climate_layers": ()}
        settings = dataclasses.replace(settings, **unused)
    for layer in settings.layers:
        source.info(layer)
    reader = ChipReader(source, settings)
    pieces = [
        (number, *piece)
        for number, event in enumerate(events)
        for piece in _pieces(event, reader.grid(event), radius_m)
    ]
    climates = reader.climate(events).values()

    def choose(piece: tuple[int, Grid, shapely.Geometry, float]) -> Any:
        return piece, reader.choose(piece[1], events[piece[0]].year)

    def look(chosen: Any) -> View | Unseen:
        (number, grid, region, share), scenes = chosen
        event = events[number]
        if not scenes:
            return Unseen(number, share, f"no scene from {scene_period(event.year)} shows it")
        chip = dataclasses.replace(reader.read(scenes, None, climates[number]), region=region)
        return View.of(number, event, grid, chip, radius_m)

    # Many threads wait for a remote source, and a few hold pixels.
    return map_ahead(look, map_ahead(choose, pieces, source.threads))


def _require_scale(model: DriverModel, scale: str) -> None:
    require(
        model.image_scale == scale,
        f"The model learnt from images scaled {model.image_scale}, and this source's are scaled "
        f"{scale}. Train on imagery from the same kind of source (see --events).",
    )


def _pieces(
    event: Event, first: Grid, radius_m: float
) -> Iterator[tuple[Grid, shapely.Geometry, float]]:
    """Chips side by side, nearest `first` first, each with its part and share of the region."""
    size = first.height
    middle = shapely.Point(size / 2, size / 2)
    region = (
        in_pixels(event.region, first) if event.region else disc(middle, radius_m / PIXEL_SIZE_M)
    )
    too_large = f"{event.origin} spans over {MAX_CHIPS_PER_REGION} images. Split it."
    cells: set[tuple[int, int]] = set()
    for left, top, right, bottom in shapely.bounds(shapely.get_parts(region)) / size:
        require((right - left + 1) * (bottom - top + 1) <= 100 * MAX_CHIPS_PER_REGION, too_large)
        rows, cols = (
            range(math.floor(top), math.ceil(bottom)),
            range(math.floor(left), math.ceil(right)),
        )
        cells.update(itertools.product(rows, cols))
    found = 0
    for row, col in sorted(cells, key=lambda cell: (math.hypot(*cell), cell)):
        own = shapely.affinity.translate(region, -col * size, -row * size)
        if area := shapely.make_valid(own).intersection(shapely.box(0, 0, size, size)).area:
            require((found := found + 1) <= MAX_CHIPS_PER_REGION, too_large)
            yield first.crop(Window(row * size, col * size, size, size)), own, area / region.area
