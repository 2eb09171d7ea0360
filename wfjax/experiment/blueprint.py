"""A config's training step, from shapes alone, before any dataset is built."""

import dataclasses
from typing import Any

import jax
import numpy as np

from wfjax.events.labels import PAPER_GROUPS
from wfjax.experiment.assembly import make_steps
from wfjax.geo.channels import PAPER_CHANNELS, PREVIOUS_FIRE, VISIBLE_BANDS
from wfjax.settings.forest import DriverTaskSettings
from wfjax.settings.spec import Spec
from wfjax.settings.wildfire import FireTaskSettings, WildfireSettings
from wfjax.tasks.assembly import Metadata
from wfjax.training.flops import product_flops

Shapes = dict[str, Any]

# Only a dataset knows these, and the step's cost hardly depends on them.
_TYPICAL_EXAMPLES = 10_000
_TYPICAL_PREDICTORS = 128
_TYPICAL_LAND_COVER_CLASSES = 11


def stand_ins(spec: Spec) -> tuple[Metadata, Shapes]:
    """A dataset's metadata, and an example whose values mean nothing."""
    return _wildfire(spec) if isinstance(spec.task, FireTaskSettings) else _forest(spec)


def step_call(spec: Spec) -> tuple[Any, tuple[Any, ...]]:
    """The jitted step, and abstract arguments for it."""
    metadata, example = stand_ins(spec)
    settings = spec.train.resolved(_TYPICAL_EXAMPLES)
    steps = make_steps(dataclasses.replace(spec, train=settings), metadata)

    def batched(each: np.ndarray) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(
            (settings.batch_size, *each.shape), each.dtype, sharding=steps.mesh.by_example
        )

    return steps.main_call(jax.tree.map(batched, example | {"weight": np.float32(1)}))


def traced_step(spec: Spec) -> jax.stages.Traced:
    step, arguments = step_call(spec)
    return step.trace(*arguments)


def _channels(names: Any) -> list[dict[str, str]]:
    return [{"name": name, "unit": ""} for name in names]


def _wildfire(spec: Spec) -> tuple[Metadata, Shapes]:
    data = spec.data
    if not isinstance(data, WildfireSettings):
        data = WildfireSettings(
            channels=(*PAPER_CHANNELS, "population", PREVIOUS_FIRE), tile_size=64
        )
    tile = (data.tile_size,) * 2
    varying = (data.input_days, *tile) if data.input_days > 1 else tile
    inputs = {
        name: np.empty(tile if name == "elevation" else varying, np.float16)
        for name in data.channels
    }
    counts = {"fire_pixels": 0, "labelled_pixels": 0}
    return {"channels": _channels(data.channels), "splits": {"train": counts}}, {
        "inputs": inputs,
        "label": np.empty(tile, np.int8),
    }


def _forest(spec: Spec) -> tuple[Metadata, Shapes]:
    crop = (spec.task.crop_size,) * 2
    image = {"image": np.empty((*crop, 3), np.uint8)}
    if not isinstance(spec.task, DriverTaskSettings):
        metadata = {
            "channels": _channels(VISIBLE_BANDS),
            "classes": range(_TYPICAL_LAND_COVER_CLASSES),
        }
        return metadata, image | {"label": np.empty(crop, np.int16)}
    names = [*VISIBLE_BANDS, *map(str, range(_TYPICAL_PREDICTORS))]
    event = {
        "region": np.empty(crop, np.int8),
        "predictors": np.empty(_TYPICAL_PREDICTORS, np.float32),
        "label": np.int32(0),
        "year": np.int32(0),
    }
    return {
        "channels": _channels(names),
        "classes": list(PAPER_GROUPS),
        "image_scale": "",
        "splits": {"train": dict.fromkeys(PAPER_GROUPS, 1)},
    }, image | event


def flops_per_example(spec: Spec, step: jax.stages.Traced, on_cpu: bool) -> float:
    part = product_flops(step.jaxpr.jaxpr, on_cpu)
    return part * spec.train.micro_batches / spec.train.batch_size
