"""Adam, and its learning rate over a run."""

import functools
from typing import Any

import flax.traverse_util
import jax
import optax

from wfjax.errors import require
from wfjax.settings.training import TrainSettings

_WARMUP_SHARE = 0.1


def make_optimizer(settings: TrainSettings) -> optax.GradientTransformation:
    """Weight decay is decoupled, and spares biases and scales."""
    schedule = optax.constant_schedule(settings.learning_rate)
    if settings.schedule == "cosine":
        schedule = optax.warmup_cosine_decay_schedule(
            init_value=settings.learning_rate / 25,
            peak_value=settings.learning_rate,
            warmup_steps=int(_WARMUP_SHARE * settings.steps),
            decay_steps=settings.steps,
        )
    adam = optax.adamw(
        schedule,
        weight_decay=settings.weight_decay,
        mask=lambda params: jax.tree.map(lambda array: array.ndim > 1, params),
    )
    # The compiler drops the gradients of frozen parameters, since nothing reads them.
    return optax.partition(
        {"trained": adam, "frozen": optax.set_to_zero()}, functools.partial(_roles, settings.frozen)
    )


def _roles(prefixes: tuple[str, ...], params: Any) -> Any:
    paths = flax.traverse_util.path_aware_map(lambda keys, _: "/".join(map(str, keys)), params)
    for prefix in prefixes:
        found = any(path.startswith(prefix) for path in jax.tree.leaves(paths))
        example = jax.tree.leaves(paths)[0]
        require(
            found, f"No parameter's path starts with {prefix}, of train.frozen. One is {example}."
        )
    return jax.tree.map(lambda path: "frozen" if path.startswith(prefixes) else "trained", paths)
