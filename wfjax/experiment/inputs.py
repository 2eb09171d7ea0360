"""The input pipeline that a config means."""

from typing import Any

import jax

from wfjax.datasets.stored import Dataset
from wfjax.errors import require
from wfjax.pipelines import chips
from wfjax.pipelines.batches import Pipeline
from wfjax.pipelines.decoding import Decoder, fire_tiles
from wfjax.settings.forest import DriverTaskSettings, SegmentationSettings
from wfjax.settings.spec import Spec


def make_pipeline(spec: Spec, dataset: Dataset, trained_on: dict[str, Any]) -> Pipeline:
    return Pipeline(
        dataset,
        _decoder(spec, dataset, trained_on),
        spec.train.batch_size,
        spec.seed,
        jax.process_index(),
        jax.process_count(),
        spec.train.micro_batches,
    )


def _decoder(spec: Spec, dataset: Dataset, trained_on: dict[str, Any]) -> Decoder:
    if isinstance(spec.task, DriverTaskSettings):
        require(
            not spec.model.fusion or dataset.metadata["predictors"] == trained_on["predictors"],
            f"{dataset.name} has other predictors than the model. Build it with the same settings.",
        )
        return chips.driver_chips(dataset, spec.task)
    if isinstance(spec.task, SegmentationSettings):
        return chips.land_cover_chips(dataset, spec.task)
    return fire_tiles(dataset)
