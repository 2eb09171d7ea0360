"""Adam, and its learning rate over a run."""

import operator
from typing import Any

import flax.traverse_util
import jax
import numpy as np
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

    def roles(params: Any) -> Any:
        ranks = _ranks(params, settings.frozen, "train.frozen")
        return jax.tree.map(lambda rank: "frozen" if rank else "trained", ranks)

    def divisors(params: Any) -> Any:
        ranks = _ranks(params, settings.slowed, "train.slowed")
        first, last = settings.slowdown
        by_rank = [1.0, *np.geomspace(first, last, len(settings.slowed)).tolist()]
        return jax.tree.map(by_rank.__getitem__, ranks)

    # The compiler drops the gradients of frozen parameters, since nothing reads them.
    optimizer = optax.partition({"trained": adam, "frozen": optax.set_to_zero()}, roles)

    def init(params: Any) -> Any:
        divisors(params)  # Refuses a mistyped prefix before the run has written anything.
        return optimizer.init(params)

    def update(gradients: Any, state: Any, params: Any = None) -> tuple[Any, Any]:
        """Scaling Adam's update is the same as scaling its rate, and needs no state."""
        updates, state = optimizer.update(gradients, state, params)
        return jax.tree.map(operator.truediv, updates, divisors(params)), state

    return optax.GradientTransformation(init, update)


def _ranks(params: Any, prefixes: tuple[str, ...], setting: str) -> Any:
    """For each parameter, the number of the first prefix that fits its path, from 1, or else 0."""
    paths = flax.traverse_util.path_aware_map(lambda keys, _: "/".join(map(str, keys)), params)
    for prefix in prefixes:
        found = any(path.startswith(prefix) for path in jax.tree.leaves(paths))
        example = jax.tree.leaves(paths)[0]
        require(
            found,
            f"No parameter's path starts with {prefix}, of {setting}. One is {example}. "
            f"Correct the prefix, or clear it with --config.{setting}=",
        )

    def rank(path: str) -> int:
        return next((n for n, prefix in enumerate(prefixes, 1) if path.startswith(prefix)), 0)

    return jax.tree.map(rank, paths)
