"""The TFDS builder for land cover tiles, which ForestNet is pre-trained on."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.spatial
import tensorflow_datasets as tfds

from wfjax.chips.event_files import Events, load_events
from wfjax.datasets.builder import (
    SPLITS,
    Builder,
    Estimate,
    Example,
    Recipe,
    raw_tensor,
)
from wfjax.datasets.forest.drivers import CITATION, as_png
from wfjax.errors import require
from wfjax.geo.channels import VISIBLE_BANDS, Channel
from wfjax.geo.grid import LONLAT, Grid, transformer
from wfjax.geo.period import Date, Period
from wfjax.geo.region import Box, metric_grid
from wfjax.progress import progress, table
from wfjax.settings.fields import unpack
from wfjax.settings.forest import PIXEL_SIZE_M, LandCoverSettings
from wfjax.sources import EARTH_ENGINE_PREFIX, open_source
from wfjax.sources.base import require_room_to_fetch
from wfjax.sources.landsat import LandsatReader, Scenes, as_rgb, chip_grid, image_scale
from wfjax.sources.reader import read_image
from wfjax.threads import map_ahead

NO_EVENTS = "none"

_MAX_CANDIDATES = 5_000_000
_MAX_CLASSES = 256
_MIN_LABELLED_SHARE = 0.5
_SPLIT_CYCLE = ("train", "validation", "test", *["train"] * 7)
# Tiles in different UTM zones are turned against each other, and must not overlap even so.
_TILE_SPACING = 1.1
_GEOCENTRIC = "EPSG:4978"


class LandCover(Builder):
    DESCRIPTION = "Landsat 8 composites, labelled with a land cover map's own class codes."
    CITATION = CITATION
    SOURCE_EXAMPLES = (
        "ee:CLOUD_PROJECT --events=FILE",
        "FOLDER_WITH_LAYERS_TOML --events=FILE",
        "demo",
    )

    def __init__(
        self,
        *,
        source: str = EARTH_ENGINE_PREFIX,
        events: str = "",
        settings: Mapping[str, Any] | None = None,
        config: Any = None,
        data_dir: str | None = None,
        **tfds_options: Any,
    ) -> None:
        self._settings = chosen = unpack(LandCoverSettings, settings or {}, "data")
        self._source = open_source(source, data_dir=data_dir, **chosen.source_options)
        self._landsat = LandsatReader(self._source, chosen)
        require(
            events or self._source.generated,
            f"Give --events, so that tiles which overlap driver events are left out, or "
            f"--events={NO_EVENTS}.",
        )
        loaded = (
            Events([])
            if events == NO_EVENTS
            else load_events(events, self._source, chosen.seed, data_dir)
        )
        self._avoided = np.array([(e.longitude, e.latitude) for e in loaded.events]).reshape(-1, 2)
        self._period = Period(Date(chosen.year - 1, 1, 1), Date(chosen.year + 2, 12, 31))
        identity = [self._source.identity(chosen.layers), self._avoided.tolist()]
        recipe = Recipe.identified(
            "tiles", chosen, self._source.kind, identity, self._source.generated
        )
        super().__init__(config=recipe, data_dir=data_dir, **tfds_options)

    def estimate(self) -> Estimate:
        tiles = min(len(self._candidates), self._settings.max_tiles or len(self._candidates))
        grid = chip_grid(*self._candidates[0], self._settings.image_size)
        per_tile = self._landsat.guess_cost(grid, self._period) + self._source.fetch_cost(
            {"land_cover": [self._map_date]}, grid
        )
        return Estimate(per_tile * tiles, tiles, self._example_bytes)

    @functools.cached_property
    def _map_date(self) -> Date | None:
        year = self._settings.year
        dates = self._source.dates("land_cover", Period(Date(year, 1, 1), Date(year, 12, 31)))
        require(
            dates or self._source.info("land_cover").static,
            f"Layer land_cover has no map of {year}. Set data.year.",
        )
        return dates[-1] if dates else None

    def _footprint(self) -> Grid:
        if self._settings.region:
            return Box(*self._settings.region).as_grid()
        if extent := self._source.extent("land_cover"):
            return extent
        require(len(self._avoided), "Set data.region to WEST,SOUTH,EAST,NORTH.")
        return Box.around_points(*self._avoided.T.tolist()).as_grid()

    @functools.cached_property
    def _candidates(self) -> list[tuple[float, float]]:
        """The centres of tiles that no event's image can overlap, in random order."""
        settings = self._settings
        lattice = metric_grid(self._footprint(), _TILE_SPACING * settings.image_size * PIXEL_SIZE_M)
        require(
            math.prod(lattice.shape) <= _MAX_CANDIDATES,
            f"The region has over {_MAX_CANDIDATES:,} tiles. Narrow data.region.",
        )
        rows, cols = np.indices(lattice.shape).reshape(2, -1) + 0.5
        centres = np.column_stack(lattice.coordinates(rows, cols, LONLAT))
        half_diagonals_m = (settings.image_size + settings.event_size) * PIXEL_SIZE_M / math.sqrt(2)
        distances_m, _ = scipy.spatial.KDTree(_geocentric(self._avoided)).query(
            _geocentric(centres)
        )
        clear = centres[distances_m > half_diagonals_m]
        require(len(clear), "Every tile of the region overlaps a driver event. Widen data.region.")
        return np.random.default_rng(settings.seed).permutation(clear).tolist()

    def _channels(self) -> list[Channel]:
        return [Channel(band, "") for band in VISIBLE_BANDS]

    def _channel_values(self, example: Example) -> Mapping[str, np.ndarray]:
        return dict(
            zip(VISIBLE_BANDS, np.moveaxis(example["inputs"]["composite"], -1, 0), strict=True)
        )

    def _features(self) -> dict[str, Any]:
        shape = (self._settings.image_size,) * 2
        return {
            "inputs": {"composite": tfds.features.Image(shape=(*shape, 3), encoding_format="png")},
            "label": tfds.features.Tensor(
                shape=shape, dtype=np.int16, encoding="zlib", doc="-1 where the map has none"
            ),
            "location": raw_tensor((2,), np.float64, "Longitude and latitude"),
        }

    def _provenance(self) -> dict[str, Any]:
        return {
            "classes": self._classes,
            "image_scale": image_scale(self._settings),
            "layers": {
                name: dataclasses.asdict(self._source.info(name)) for name in self._settings.layers
            },
            "splits": {split: {"tiles": len(tiles)} for split, tiles in self._tiles.items()},
        }

    def _survey(self, centre: tuple[float, float]) -> tuple[Scenes, set[int]] | None:
        """A tile's scenes and classes; None if it is mostly unmapped, or no scene shows it."""
        grid = chip_grid(*centre, self._settings.image_size)
        self._source.fetch({"land_cover": [self._map_date]}, grid)
        label = _label(self._landsat, self._map_date, grid)
        scenes = np.mean(label >= 0) >= _MIN_LABELLED_SHARE and self._landsat.choose(
            grid, self._period
        )
        return (scenes, set(np.unique(label[label >= 0]).tolist())) if scenes else None

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        require_room_to_fetch(self.estimate().fetch)
        surveyed = map_ahead(self._survey, self._candidates, self._source.threads)
        usable = filter(
            None, progress(surveyed, "Choosing tiles", "tiles", total=len(self._candidates))
        )
        self._tiles: dict[str, list[Scenes]] = {split: [] for split in SPLITS}
        classes: set[int] = set()
        for split, (scenes, codes) in zip(
            itertools.cycle(_SPLIT_CYCLE),
            itertools.islice(usable, self._settings.max_tiles or None),
        ):
            self._tiles[split].append(scenes)
            classes |= codes
        surveyed.close()
        require(
            all(self._tiles.values()),
            f"Fewer than three tiles have both land cover and a scene from {self._period}. Check "
            "data.region and data.year.",
        )
        require(
            len(classes) <= _MAX_CLASSES,
            f"Layer land_cover has {len(classes):,} different values. Give a map of classes.",
        )
        self._classes = sorted(classes)
        self._require_room(sum(map(len, self._tiles.values())))
        return {split: self._generate_examples(split) for split in SPLITS}

    def _generate_examples(self, split: str) -> Any:
        make = functools.partial(_example, self._landsat, self._map_date)
        return self._spread(make, self._tiles[split], split, len(self._tiles[split]))

    @staticmethod
    def summary(metadata: dict[str, Any]) -> str:
        rows = [[split, f"{counts['tiles']:,}"] for split, counts in metadata["splits"].items()]
        classes = ", ".join(map(str, metadata["classes"]))
        return f"{table([['split', 'tiles'], *rows])}\nClasses: {classes}"


def _geocentric(places: np.ndarray) -> np.ndarray:
    return np.column_stack(
        transformer(LONLAT, _GEOCENTRIC).transform(
            places[:, 0], places[:, 1], np.zeros(len(places))
        )
    )


def _label(landsat: LandsatReader, date: Date | None, grid: Grid) -> np.ndarray:
    return np.nan_to_num(read_image(landsat.source, "land_cover", date, grid), nan=-1).astype(
        np.int16
    )


def _example(
    landsat: LandsatReader, date: Date | None, scenes: Scenes
) -> list[tuple[str, Example]]:
    composite, _ = landsat.read(dataclasses.replace(scenes, clear=()))
    location = np.array(scenes.grid.centre(LONLAT))
    example = {
        "inputs": {"composite": as_png(as_rgb(composite))},
        "label": _label(landsat, date, scenes.grid),
        "location": location,
    }
    return [("{:.5f},{:.5f}".format(*location), example)]
