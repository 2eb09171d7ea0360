"""The model and the task that a config means."""

import math
from collections.abc import Callable
from typing import Any

import flax.linen as nn
from jax.typing import DTypeLike

from wfjax.geo.channels import VISIBLE_BANDS, Channel
from wfjax.models.encoder_decoder import EncoderDecoder
from wfjax.models.forestnet import ForestNet
from wfjax.models.segmenter import Segmenter
from wfjax.settings.forest import DriverTaskSettings, SegmentationSettings, SegmenterSettings
from wfjax.settings.spec import Spec
from wfjax.settings.wildfire import FireTaskSettings
from wfjax.tasks.drivers import DriverTask
from wfjax.tasks.fire import FireTask
from wfjax.tasks.land_cover import LandCoverTask
from wfjax.tasks.task import Task

Metadata = dict[str, Any]


def assemble(spec: Spec, metadata: Metadata, dtype: DTypeLike) -> tuple[Any, Any]:
    """`metadata` is that of the dataset that the model learns, or learnt, from."""
    return _ASSEMBLERS[type(spec.task)](spec, metadata, dtype)


def _wildfire(spec: Spec, metadata: Metadata, dtype: DTypeLike) -> tuple[nn.Module, Task]:
    counts = metadata["splits"]["train"]
    odds = (counts["fire_pixels"] + 1) / (counts["labelled_pixels"] - counts["fire_pixels"] + 1)
    prior_logit = math.log(spec.task.fire_weight * odds)
    return (
        EncoderDecoder(**vars(spec.model), prior_logit=prior_logit, dtype=dtype),
        FireTask(Channel.from_metadata(metadata), spec.task),
    )


def _drivers(spec: Spec, metadata: Metadata, dtype: DTypeLike) -> tuple[nn.Module, Task]:
    channels, bands = Channel.from_metadata(metadata), len(VISIBLE_BANDS)
    predictors = channels[bands:] if spec.model.fusion else ()
    class_counts = metadata["splits"]["train"]
    return (
        ForestNet(_segmenter(spec.model, len(class_counts), dtype), spec.model.fusion),
        DriverTask(channels[:bands], predictors, class_counts, spec.task),
    )


def _land_cover(spec: Spec, metadata: Metadata, dtype: DTypeLike) -> tuple[nn.Module, Task]:
    return (
        _segmenter(spec.model, len(metadata["classes"]), dtype),
        LandCoverTask(Channel.from_metadata(metadata), tuple(metadata["classes"]), spec.task),
    )


def _segmenter(model: SegmenterSettings, classes: int, dtype: DTypeLike) -> Segmenter:
    return Segmenter(
        classes,
        model.backbone,
        model.decoder,
        model.decoder_width,
        model.dropout_rate,
        model.test_flips,
        model.test_transpose,
        dtype,
    )


_ASSEMBLERS: dict[type, Callable[[Spec, Metadata, DTypeLike], tuple[nn.Module, Task]]] = {
    FireTaskSettings: _wildfire,
    DriverTaskSettings: _drivers,
    SegmentationSettings: _land_cover,
}
