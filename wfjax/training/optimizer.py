"""Adam, and its learning rate over a run."""

import jax
import optax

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
    return optax.adamw(
        schedule,
        weight_decay=settings.weight_decay,
        mask=lambda params: jax.tree.map(lambda array: array.ndim > 1, params),
    )
