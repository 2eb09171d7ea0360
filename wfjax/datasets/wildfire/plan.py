"""Every tile of a dataset, chosen from the fire masks alone, and the split that it is in."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from wfjax.datasets.builder import SPLITS
from wfjax.datasets.wildfire import sampling, splits
from wfjax.datasets.wildfire.survey import Survey
from wfjax.errors import require
from wfjax.geo import fire
from wfjax.geo.period import Date, Period
from wfjax.geo.region import Box
from wfjax.progress import progress
from wfjax.settings.wildfire import WildfireSettings
from wfjax.threads import map_ahead

# Regions are resampled in blocks, which bounds memory and lets all dates share the geometry.
_BLOCK_SIZE = 512
_COVERAGE_DATES = 3


@dataclasses.dataclass(frozen=True)
class DateTiles:
    """The tiles of one date, and their totals."""

    date: Date
    corners: sampling.Points
    inclusion_weight: float
    counts: dict[str, int]


@dataclasses.dataclass(frozen=True)
class Split:
    """`dates` includes those with no fire, and so no tiles."""

    blocks: list[Period]
    dates: list[DateTiles]

    def count(self, name: str) -> int:
        return sum(tiles.counts[name] for tiles in self.dates)

    def metadata(self) -> dict[str, Any]:
        totals = {name: self.count(name) for name in self.dates[0].counts}
        return totals | {
            "blocks": [(block.first, block.last) for block in self.blocks],
            "dates": [tiles.date for tiles in self.dates],
        }


def plan(survey: Survey) -> dict[str, Split]:
    settings = survey.reader.settings
    dates = survey.all_dates
    choose = functools.partial(_choose_tiles, survey, _coverage(survey, dates))
    chosen = progress(map_ahead(choose, dates), "Finding fires", "dates", total=len(dates))
    by_date = {tiles.date: tiles for tiles in chosen}
    require(
        any(len(tiles.corners) for tiles in by_date.values()),
        f"There is no fire in the region ({Box.around(survey.grid)}) during {survey.period}. "
        "Check data.region, the period and the fire layer's coding.",
    )
    by_block = {block: [by_date[date] for date in dates] for block, dates in survey.dates.items()}
    with_fire = [block for block, own in by_block.items() if any(len(t.corners) for t in own)]
    blocks = _deal(list(by_block), with_fire, settings)
    return {
        name: Split(blocks[name], [tiles for block in blocks[name] for tiles in by_block[block]])
        for name in SPLITS
    }


def _deal(
    blocks: list[Period], with_fire: list[Period], settings: WildfireSettings
) -> dict[str, list[Period]]:
    # Dealing all blocks gives every task and region of a period the same split. Where that would
    # leave a split without fire, only the blocks that have fire are dealt.
    names = splits.assign(blocks, settings)
    if len({names[block] for block in with_fire}) < len(SPLITS):
        names = splits.assign(with_fire, settings)
    dealt = {name: [block for block in names if names[block] == name] for name in SPLITS}
    for name, found in dealt.items():
        require(
            set(found) & set(with_fire),
            f"The {name} years have no fire. Check data.validation_years and data.test_years.",
        )
    return dealt


def _coverage(survey: Survey, dates: Sequence[Date]) -> sampling.Mask:
    """Where the weather reaches. A fire beyond the coast or border has nothing to explain it."""
    reader = survey.reader
    covered = np.zeros(survey.grid.shape, bool)
    spread = dates[:: -(-len(dates) // _COVERAGE_DATES)]
    for window in survey.grid.blocks(_BLOCK_SIZE):
        for day in (reader.settings.input_period(date).last for date in spread):
            for layer in survey.ground_layers:
                values = reader.layers.read(layer, day, survey.grid.crop(window))
                covered[window.slices] |= ~np.isnan(values)
    require(
        covered.any(),
        f"The source has no {survey.ground_layers[0]} in the region ({Box.around(survey.grid)}). "
        "Check data.region (WEST,SOUTH,EAST,NORTH) and the layers' projections.",
    )
    return covered


def _choose_tiles(survey: Survey, covered: sampling.Mask, date: Date) -> DateTiles:
    settings, size = survey.reader.settings, survey.reader.settings.tile_size
    label, land = np.empty(covered.shape, np.int8), np.empty(covered.shape, bool)
    for window in survey.grid.blocks(_BLOCK_SIZE):
        area = survey.grid.crop(window)
        label[window.slices], land[window.slices] = survey.reader.label_and_land(date, area)
    burning = label == fire.FIRE

    random = np.random.default_rng([settings.seed, date.toordinal()])
    distance_px = 1000 * settings.fire_distance_km / settings.resolution_m
    every = sampling.fire_tiles(burning & covered, size, distance_px, random)
    kept = random.permutation(every)[: settings.max_fire_tiles_per_date or None]
    clear_land = land & covered & (label == fire.NO_FIRE)
    wanted = round(settings.no_fire_ratio * len(kept))
    corners = np.concatenate(
        [kept, sampling.no_fire_tiles(burning, clear_land, size, wanted, random)]
    )

    labels = [label[row : row + size, col : col + size] for row, col in corners]
    counts = {
        "tiles": len(corners),
        "fire_tiles": len(kept),
        "fire_pixels": sum(int(np.count_nonzero(tile == fire.FIRE)) for tile in labels),
        "labelled_pixels": sum(int(np.count_nonzero(tile != fire.UNCERTAIN)) for tile in labels),
        "region_fire_pixels": int(np.count_nonzero(burning & covered)),
        "region_labelled_pixels": int(np.count_nonzero((label != fire.UNCERTAIN) & covered)),
    }
    # Neighbours are cut one after another, while the pixels that they share are still cached.
    corners = corners[np.lexsort((corners[:, 1], corners[:, 0] // _BLOCK_SIZE))]
    return DateTiles(date, corners, len(every) / max(len(kept), 1), counts)
