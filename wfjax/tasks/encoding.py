"""From channels in physical units to what a wildfire network sees."""

from collections.abc import Mapping, Sequence

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from wfjax.geo.channels import Channel
from wfjax.geo.layers import Kind

Inputs = Mapping[str, Float[Array, "batch *days height width"]]

# Rain and population have tails of a hundred standard deviations.
_MAX_STANDARD_SCORE = 10.0


def encode(
    inputs: Inputs,
    channels: Sequence[Channel],
    noise_std: float = 0.0,
    key: PRNGKeyArray | None = None,
) -> Float[Array, "batch *days height width features"]:
    """Each channel's value, 0 where missing, followed by a flag that is 1 where it is present.

    Directions become two values, their sine and cosine. Static channels repeat over days.
    """
    shape = max((values.shape for values in inputs.values()), key=len)
    features = []
    for index, channel in enumerate(channels):
        physical = inputs[channel.name].astype(jnp.float32)
        present = ~jnp.isnan(physical)
        values = _values(physical, channel)
        if key is not None and noise_std and channel.kind is not Kind.FIRE:
            noise = jax.random.normal(jax.random.fold_in(key, index), (len(values), *present.shape))
            values = [value + noise_std * each for value, each in zip(values, noise, strict=True)]
        features += [*(jnp.where(present, value, 0) for value in values), present]
    by_day = [plane if plane.ndim == len(shape) else plane[:, None] for plane in features]
    return jnp.stack(
        [jnp.broadcast_to(plane, shape) for plane in by_day], axis=-1, dtype=jnp.float32
    )


def standardized(values: Array, mean: ArrayLike, std: ArrayLike) -> Array:
    scores = (values.astype(jnp.float32) - mean) / std
    return scores.clip(-_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE)


def last_day(
    values: Float[Array, "batch *days height width"],
) -> Float[Array, "batch height width"]:
    return values[:, -1] if values.ndim == 4 else values


def has_weather(inputs: Inputs, channels: Sequence[Channel]) -> Bool[Array, "batch height width"]:
    """Where there is weather on any day; for a model without weather, any input at all."""
    ground = [channel for channel in channels if channel.is_weather] or channels
    present = [~jnp.isnan(inputs[channel.name]) for channel in ground]
    return jnp.stack([each.any(1) if each.ndim == 4 else each for each in present]).any(0)


def _values(physical: Array, channel: Channel) -> list[Array]:
    if channel.kind is Kind.DIRECTION:
        return [jnp.sin(jnp.deg2rad(physical)), jnp.cos(jnp.deg2rad(physical))]
    return [
        physical if channel.kind is Kind.FIRE else standardized(physical, channel.mean, channel.std)
    ]
