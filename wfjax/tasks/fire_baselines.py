"""Simple predictors that a wildfire network has to beat."""

import functools
from collections.abc import Callable, Iterable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.multihost_utils import process_allgather
from jaxtyping import Array, Float, PRNGKeyArray

from wfjax.geo.channels import PREVIOUS_FIRE, Channel
from wfjax.tasks.encoding import last_day, standardized
from wfjax.tasks.task import Batch, Examples

Logits = Float[Array, "batch height width"]
Predictor = Callable[[Examples], Logits]

_SAMPLES_PER_TILE = 32
_CERTAIN_LOGIT = 8.0


def single_channel_baselines(channels: Sequence[Channel]) -> dict[str, Predictor]:
    """ERC alone, whose 0.5 is the training mean; and persistence, where unknown is no fire."""
    by_name = {channel.name: channel for channel in channels}

    def erc(examples: Examples) -> Logits:
        values, channel = last_day(examples["inputs"]["erc"]), by_name["erc"]
        return jnp.nan_to_num(standardized(values, channel.mean, channel.std))

    def persistence(examples: Examples) -> Logits:
        burning = last_day(examples["inputs"][PREVIOUS_FIRE]) > 0
        return jnp.where(burning, _CERTAIN_LOGIT, -_CERTAIN_LOGIT)

    needs = {"erc": ("erc", erc), "persistence": (PREVIOUS_FIRE, persistence)}
    return {name: predict for name, (channel, predict) in needs.items() if channel in by_name}


def logistic_regression(
    prepare: Callable[[Examples], Batch], training: Iterable[Examples], fire_weight: float
) -> Predictor:
    """Fits the network's loss to each pixel's own inputs, on a sample of training pixels."""
    from sklearn.linear_model import LogisticRegression  # Slow to import, and only needed here.

    @jax.jit
    def sample(examples: Examples, index: int) -> tuple[Array, Array, Array]:
        return _sample_pixels(prepare(examples), jax.random.key(index))

    drawn = [process_allgather(sample(each, i), tiled=True) for i, each in enumerate(training)]
    features, labels, weights = (np.concatenate(parts) for parts in zip(*drawn, strict=True))
    weights = weights * np.where(labels, fire_weight, 1.0)
    slopes, intercept = np.zeros(features.shape[-1], np.float32), 0.0
    if len(np.unique(labels[weights > 0])) == 2:
        fitted = LogisticRegression(solver="newton-cholesky")
        fitted.fit(
            features[weights > 0].astype(np.float64), labels[weights > 0], weights[weights > 0]
        )
        slopes, intercept = fitted.coef_[0].astype(np.float32), float(fitted.intercept_[0])
    return lambda examples: (_pixel_features(prepare(examples)) * slopes).sum(-1) + intercept


def _pixel_features(batch: Batch) -> Float[Array, "batch height width features"]:
    """A sequence is summed up by its last day and its mean."""
    if batch.inputs.ndim == 4:
        return batch.inputs
    return jnp.concatenate([batch.inputs[:, -1], batch.inputs.mean(1)], axis=-1)


def _sample_pixels(batch: Batch, key: PRNGKeyArray) -> tuple[Array, Array, Array]:
    """Draws equally from both classes of each tile, weighted by the pixels that each stands for."""
    features = _pixel_features(batch)
    features = features.reshape(len(features), -1, features.shape[-1])
    labels, valid = (each.reshape(len(features), -1) for each in (batch.labels, batch.weights > 0))
    # Evenly spaced ranks from a random start: a small fire gives each of its pixels equally often.
    quantiles = (
        jnp.arange(_SAMPLES_PER_TILE) + jax.random.uniform(key, (len(labels), 1))
    ) / _SAMPLES_PER_TILE
    drawn = []
    for label in (0, 1):
        rank = jnp.cumsum(valid & (labels == label), axis=1)
        count = rank[:, -1:]
        picked = jax.vmap(functools.partial(jnp.searchsorted, side="right"))(
            rank, quantiles * count
        )
        rows = jnp.take_along_axis(features, picked[..., None], axis=1, mode="clip")
        weights = jnp.broadcast_to(count / _SAMPLES_PER_TILE, picked.shape)
        drawn.append((rows.reshape(picked.size, -1), jnp.full(picked.size, label), weights.ravel()))
    rows, labels, weights = (jnp.concatenate(parts) for parts in zip(*drawn, strict=True))
    return rows, labels, weights
