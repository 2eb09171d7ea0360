"""The TFDS builder for wildfire likelihood."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds
from etils import epath

from wfjax.datasets.builder import (
    Builder,
    Estimate,
    Example,
    Recipe,
    mask_tensor,
    raw_tensor,
)
from wfjax.datasets.fire_summary import fire_summary
from wfjax.datasets.wildfire.plan import DateTiles, Split, plan
from wfjax.datasets.wildfire.survey import Survey, survey
from wfjax.errors import choose
from wfjax.geo.channels import Channel, layer_of
from wfjax.geo.grid import Window
from wfjax.settings.assets import resolve_assets
from wfjax.settings.fields import unpack
from wfjax.settings.wildfire import WildfireSettings
from wfjax.sources import EARTH_ENGINE_PREFIX, open_source
from wfjax.sources.base import LayerInfo, RasterSource, require_room_to_fetch
from wfjax.sources.earth_engine.connection import Connection
from wfjax.sources.earth_engine.source import EarthEngineSource

_TILES_PER_JOB = 8
# For a dry run's guess: a day of a busy September week, over the US grid. A week has about the
# square root of seven times as many.
_FIRE_TILES_PER_KM2 = 4.4e-6


def _recipe(settings: WildfireSettings, source: RasterSource) -> Recipe:
    identity = source.identity(settings.layers)
    return Recipe.identified(settings.task, settings, source.kind, identity, source.generated)


def _paper_recipe(settings: WildfireSettings) -> Recipe:
    source = EarthEngineSource(Connection(""), resolve_assets({}), epath.Path())
    recipe = _recipe(settings, source)
    recipe.name = settings.task
    recipe.description = f"The {settings.task} task over the contiguous US, 2012 to 2020."
    return recipe


class WildfireLikelihood(Builder):
    DESCRIPTION = (
        "Tiles of terrain, vegetation, drought and weather, labelled with the fire that followed. "
        "Inputs are in physical units, with NaN where missing."
    )
    CITATION = """@article{huot2020deep,
  title={Deep Learning Models for Predicting Wildfires from Historical Remote-Sensing Data},
  author={Huot, Fantine and Hu, R. Lily and Ihme, Matthias and Wang, Qing and Burge, John and
          Lu, Tianjian and Hickey, Jason and Chen, Yi-Fan and Anderson, John},
  year={2020}
}"""
    SOURCE_EXAMPLES = ("ee:CLOUD_PROJECT", "FOLDER_WITH_LAYERS_TOML", "demo")
    BUILDER_CONFIGS: ClassVar[list[Recipe]] = [
        _paper_recipe(WildfireSettings(input_days=input_days, label_days=label_days))
        for input_days, label_days in ((1, 1), (1, 7), (7, 7))
    ]
    summary = staticmethod(fire_summary)

    def __init__(
        self,
        *,
        source: str = EARTH_ENGINE_PREFIX,
        config: str | Recipe | None = None,
        settings: Mapping[str, Any] | None = None,
        data_dir: str | None = None,
        **tfds_options: Any,
    ) -> None:
        """Only the paper's source and settings keep the name `daily`, `weekly` or `sequence`.

        Args:
            source: As for `--source`. By default, Earth Engine on the credentials' own project.
            settings: Changes to `config`, with the keys of a config file's `data` section.
        """
        if not isinstance(config, Recipe):
            config = choose(self.builder_configs, config or "daily", "wildfire task")
        fields = dataclasses.asdict(config.settings) | dict(settings or {})
        self._settings = chosen = unpack(WildfireSettings, fields, "data")
        self._source = open_source(
            source,
            data_dir=data_dir,
            **chosen.source_options,
        )
        recipe, paper = _recipe(chosen, self._source), self.builder_configs[chosen.task]
        is_paper = (recipe.settings, recipe.source) == (paper.settings, paper.source)
        super().__init__(config=paper if is_paper else recipe, data_dir=data_dir, **tfds_options)
        # What TFDS rebuilds a pickled builder from.
        self._original_state |= {"source": source}

    def estimate(self) -> Estimate:
        settings, grid, dates = self._settings, self._survey.grid, self._survey.all_dates
        area_km2 = grid.height * grid.width * (settings.resolution_m / 1000) ** 2
        fire_tiles = _FIRE_TILES_PER_KM2 * area_km2 * math.sqrt(settings.label_days)
        fire_tiles = min(max(fire_tiles, 1), settings.max_fire_tiles_per_date or math.inf)
        tiles = round(len(dates) * fire_tiles * (1 + settings.no_fire_ratio))
        cost = self._source.fetch_cost(self._survey.reader.images(dates), grid)
        return Estimate(cost, tiles, self._example_bytes)

    @functools.cached_property
    def _survey(self) -> Survey:
        return survey(self._source, self._settings)

    @functools.cached_property
    def _splits(self) -> dict[str, Split]:
        require_room_to_fetch(self.estimate().fetch)
        self._source.fetch(self._survey.reader.images(self._survey.all_dates), self._survey.grid)
        return plan(self._survey)

    def _layer_info(self, channel: str) -> LayerInfo:
        return self._source.info(layer_of(channel).name)

    def _channels(self) -> list[Channel]:
        return [Channel(name, self._layer_info(name).unit) for name in self._settings.channels]

    def _features(self) -> dict[str, Any]:
        tile = (self._settings.tile_size,) * 2
        sequence = (self._settings.input_days, *tile) if self._settings.input_days > 1 else tile
        return {
            "inputs": {
                channel.name: raw_tensor(
                    tile if self._layer_info(channel.name).static else sequence,
                    np.float16,
                    channel.unit,
                )
                for channel in self._channels()
            },
            "label": mask_tensor(tile, "1 fire, 0 no fire, -1 uncertain"),
            "date": tfds.features.Text(doc="The label's first day, as YYYY-MM-DD"),
            "crs": tfds.features.Text(),
            "transform": raw_tensor((6,), np.float64, "Affine coefficients, in rasterio's order"),
            "inclusion_weight": tfds.features.Scalar(
                np.float32, doc="How many tiles this one stands for, given the cap per date"
            ),
        }

    def _provenance(self) -> dict[str, Any]:
        grid, infos = self._survey.grid, self._survey.reader.layers.infos
        return {
            "task": self._settings.task,
            "period": dataclasses.astuple(self._survey.period),
            "grid": {"crs": grid.crs, "transform": grid.transform[:6], "shape": grid.shape},
            "layers": {name: dataclasses.asdict(info) for name, info in infos.items()},
            "missing_days": self._survey.missing_days(),
            "splits": {name: split.metadata() for name, split in self._splits.items()},
        }

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        self._require_room(sum(split.count("tiles") for split in self._splits.values()))
        return {name: self._generate_examples(name) for name in self._splits}

    def _generate_examples(self, name: str) -> Any:
        split = self._splits[name]
        jobs = (
            dataclasses.replace(tiles, corners=tiles.corners[start : start + _TILES_PER_JOB])
            for tiles in split.dates
            for start in range(0, len(tiles.corners), _TILES_PER_JOB)
        )
        cut = functools.partial(cut_tiles, self._survey)
        return self._spread(cut, jobs, name, split.count("tiles"))


def cut_tiles(survey: Survey, tiles: DateTiles) -> list[tuple[str, Example]]:
    """The keys and examples of some of a date's tiles."""
    size, examples = survey.reader.settings.tile_size, []
    for row, col in tiles.corners.tolist():
        area = survey.grid.crop(Window(row, col, size, size))
        example = {
            "inputs": survey.reader.inputs(tiles.date, area),
            "label": survey.reader.label(tiles.date, area),
            "date": tiles.date.isoformat(),
            "crs": area.crs,
            "transform": np.array(area.transform[:6], np.float64),
            "inclusion_weight": tiles.inclusion_weight,
        }
        examples.append((f"{tiles.date}/{row}/{col}", example))
    return examples
