"""The TFDS builder for wildfire likelihood."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import tensorflow_datasets as tfds

from wfjax.datasets.builder import Builder, Example, Recipe, mask_tensor, raw_tensor
from wfjax.datasets.fire_summary import fire_summary
from wfjax.datasets.wildfire.plan import DateTiles, Split, plan
from wfjax.datasets.wildfire.survey import Survey, survey
from wfjax.geo.channels import Channel, layer_of
from wfjax.geo.grid import Window
from wfjax.progress import progress
from wfjax.settings.wildfire import WildfireSettings
from wfjax.sources import open_source
from wfjax.sources.base import LayerInfo, RasterSource
from wfjax.threads import map_ahead

_TILES_PER_JOB = 8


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
    SOURCE_EXAMPLES = ("FOLDER_WITH_LAYERS_TOML", "demo")
    summary = staticmethod(fire_summary)

    def __init__(self, *, source: RasterSource, config: Recipe, **tfds_options: Any) -> None:
        self._source = source
        self._settings: WildfireSettings = config.settings
        super().__init__(config=config, **tfds_options)

    @classmethod
    def from_source(cls, source: str, settings: WildfireSettings, data_dir: str) -> Self:
        opened = open_source(source, seed=settings.seed)
        identity = opened.identity(settings.layers)
        recipe = Recipe.identified(settings.task, settings, opened.kind, identity, opened.generated)
        return cls(source=opened, config=recipe, data_dir=data_dir)

    @functools.cached_property
    def _survey(self) -> Survey:
        return survey(self._source, self._settings)

    @functools.cached_property
    def _splits(self) -> dict[str, Split]:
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
        return {name: self._generate_examples(name) for name in self._splits}

    def _generate_examples(self, name: str) -> Iterator[tuple[str, Example]]:
        split = self._splits[name]
        jobs = (
            dataclasses.replace(tiles, corners=tiles.corners[start : start + _TILES_PER_JOB])
            for tiles in split.dates
            for start in range(0, len(tiles.corners), _TILES_PER_JOB)
        )
        examples = itertools.chain.from_iterable(
            map_ahead(functools.partial(cut_tiles, self._survey), jobs)
        )
        yield from progress(examples, f"Cutting {name}", "tiles", total=split.count("tiles"))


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
