"""Which inputs matter: how much the loss rises when each is taken from another example."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import numpy as np

from wfjax.chips.layout import INFRARED_MAPS, STATISTICS, TERRAIN_MAPS
from wfjax.geo.channels import VISIBLE_BANDS
from wfjax.settings.spec import Spec
from wfjax.tasks.drivers import DriverTask
from wfjax.tasks.fire import FireTask
from wfjax.tasks.task import Examples
from wfjax.training.loop import Batches, mean_loss
from wfjax.training.state import Variables
from wfjax.training.steps import Steps, total

# Gives a batch with one input replaced by that of a second batch.
Swap = Callable[[Examples, Examples], Examples]

_MIN_EXAMPLES, _MAX_EXAMPLES = 64, 256
# Forward passes for each example trained on. One costs about a third of a training step.
_BUDGET = 0.1


def permutation_importance(
    steps: Steps, variables: Variables, batches: Batches, split: str, spec: Spec
) -> dict[str, Any]:
    """On as many examples as keep the cost to a few hundredths of the training's."""
    swaps = _swaps(steps.task)
    passes = (len(swaps) + 1) * getattr(spec.model, "test_views", 1)
    affordable = _BUDGET * spec.train.steps * spec.train.batch_size / passes
    sample = list(batches.evaluation(split, int(np.clip(affordable, _MIN_EXAMPLES, _MAX_EXAMPLES))))
    donors = _shifted(sample)

    def loss(batches: Iterable[Examples]) -> float:
        return mean_loss(
            total(steps.evaluate(variables, steps.mesh.place(each)) for each in batches)
        )

    base = loss(sample) or 1.0
    rises = {
        name: loss(map(swap, sample, donors, strict=True)) / base - 1
        for name, swap in swaps.items()
    }
    return {
        "examples": jax.process_count() * int(sum(each["weight"].sum() for each in sample)),
        "loss_rise": dict(sorted(rises.items(), key=lambda item: -item[1])),
    }


def _shifted(sample: Sequence[Examples]) -> list[Examples]:
    """Each example's place goes to the one before it. They are stored in random order."""
    real = np.concatenate([each["weight"] for each in sample]) > 0
    order = np.arange(len(real))
    order[real] = np.roll(order[real], 1)
    joined = jax.tree.map(lambda *parts: np.concatenate(parts), *sample)
    return [
        jax.tree.map(lambda each, rows=rows: each[rows], joined)
        for rows in np.split(order, len(sample))
    ]


def _swaps(task: Any) -> dict[str, Swap]:
    if isinstance(task, FireTask):
        return {channel.name: _channel(channel.name) for channel in task.channels}
    swaps = {band: _columns("image", np.array(VISIBLE_BANDS) == band) for band in VISIBLE_BANDS}
    if isinstance(task, DriverTask):
        groups = np.array([_group(channel.name) for channel in task.predictors])
        swaps |= {name: _columns("predictors", groups == name) for name in groups.tolist()}
    return swaps


def _channel(name: str) -> Swap:
    return lambda own, donor: own | {"inputs": own["inputs"] | {name: donor["inputs"][name]}}


def _columns(key: str, chosen: np.ndarray) -> Swap:
    return lambda own, donor: own | {key: np.where(chosen, donor[key], own[key])}


def _group(predictor: str) -> str:
    quantity, _, statistic = predictor.rpartition("_")
    groups = {
        "colour statistics": VISIBLE_BANDS,
        "terrain": TERRAIN_MAPS,
        "infrared": INFRARED_MAPS,
    }
    is_climate = statistic in STATISTICS or predictor.startswith("climate_")
    others = "climate" if is_climate else predictor
    return next((name for name, members in groups.items() if quantity in members), others)
