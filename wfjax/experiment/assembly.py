"""The model, the task and the decoder of examples that a config means."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from wfjax import files
from wfjax.datasets.stored import Dataset
from wfjax.errors import require
from wfjax.geo.channels import VISIBLE_BANDS, Channel
from wfjax.models.encoder_decoder import EncoderDecoder
from wfjax.models.forestnet import ForestNet
from wfjax.models.segmenter import Segmenter
from wfjax.pipelines import chips
from wfjax.pipelines.batches import Pipeline
from wfjax.pipelines.decoding import Decoder, as_stored
from wfjax.settings.forest import DriverTaskSettings, SegmentationSettings, SegmenterSettings
from wfjax.settings.spec import Spec
from wfjax.settings.wildfire import FireTaskSettings
from wfjax.tasks.drivers import DriverTask
from wfjax.tasks.fire import FireTask
from wfjax.tasks.land_cover import LandCoverTask
from wfjax.tasks.task import Task
from wfjax.training.mesh import DataMesh
from wfjax.training.optimizer import make_optimizer
from wfjax.training.steps import Steps

Metadata = dict[str, Any]

_COMPILATION_CACHE_BYTES = 2 << 30


class _Parts(NamedTuple):
    model: nn.Module
    task: Task
    decode: Decoder


def assemble(spec: Spec, dataset: Dataset, trained_on: Metadata) -> tuple[Steps, Pipeline]:
    """`trained_on` is the metadata of the dataset that the model learns, or learnt, from."""
    _cache_compilations()
    settings, precision = spec.train, spec.train.precision
    if precision == "auto":
        precision = "float32" if jax.default_backend() == "cpu" else "bfloat16"
    model, task, decode = _ASSEMBLERS[type(spec.task)](
        spec, dataset, trained_on, jnp.dtype(precision)
    )
    mesh = DataMesh.over_all_devices()
    mesh.check_batch_size(settings.batch_size)
    return (
        Steps(model, task, make_optimizer(settings), mesh, spec.seed, settings.average_decay),
        Pipeline(
            dataset,
            decode,
            settings.batch_size,
            spec.seed,
            jax.process_index(),
            jax.process_count(),
        ),
    )


def _cache_compilations() -> None:
    """Spares a resumed or repeated run from compiling, unless the user has set up JAX's cache."""
    if not jax.config.jax_compilation_cache_dir:
        jax.config.update("jax_compilation_cache_dir", str(files.cache_dir() / "compiled"))
        jax.config.update("jax_compilation_cache_max_size", _COMPILATION_CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


def _wildfire(spec: Spec, dataset: Dataset, metadata: Metadata, dtype: DTypeLike) -> _Parts:
    counts = metadata["splits"]["train"]
    odds = (counts["fire_pixels"] + 1) / (counts["labelled_pixels"] - counts["fire_pixels"] + 1)
    prior_logit = math.log(spec.task.fire_weight * odds)
    return _Parts(
        EncoderDecoder(**vars(spec.model), prior_logit=prior_logit, dtype=dtype),
        FireTask(Channel.from_metadata(metadata), spec.task),
        as_stored(dataset, ("inputs", "label")),
    )


def _drivers(spec: Spec, dataset: Dataset, metadata: Metadata, dtype: DTypeLike) -> _Parts:
    channels, bands = Channel.from_metadata(metadata), len(VISIBLE_BANDS)
    predictors = channels[bands:] if spec.model.fusion else ()
    require(
        not predictors
        or [each.name for each in dataset.channels] == [each.name for each in channels],
        f"{dataset.name} has other predictors than the model was trained on. Build it with the same settings.",
    )
    class_counts = metadata["splits"]["train"]
    return _Parts(
        ForestNet(_segmenter(spec.model, len(class_counts), dtype), spec.model.fusion),
        DriverTask(channels[:bands], predictors, class_counts, spec.task),
        chips.driver_chips(dataset, spec.task),
    )


def _land_cover(spec: Spec, dataset: Dataset, metadata: Metadata, dtype: DTypeLike) -> _Parts:
    return _Parts(
        _segmenter(spec.model, len(metadata["classes"]), dtype),
        LandCoverTask(Channel.from_metadata(metadata), tuple(metadata["classes"]), spec.task),
        chips.land_cover_chips(dataset, spec.task),
    )


def _segmenter(model: SegmenterSettings, classes: int, dtype: DTypeLike) -> Segmenter:
    return Segmenter(
        classes,
        model.backbone,
        model.decoder,
        model.decoder_width,
        model.dropout_rate,
        model.test_flips,
        dtype,
    )


_ASSEMBLERS: dict[type, Callable[[Spec, Dataset, Metadata, DTypeLike], _Parts]] = {
    FireTaskSettings: _wildfire,
    DriverTaskSettings: _drivers,
    SegmentationSettings: _land_cover,
}
