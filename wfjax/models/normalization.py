"""Batch and group normalisation, with PyTorch's constants, which ImageNet weights expect.

Each comes down to `x * slope + intercept` for a channel. Written so, it keeps only `x` for the
gradient and sums over the image twice, where Flax's keep a centred copy and sum three times.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array

from wfjax.models.conv import Image

_EPSILON = 1e-5
_MOMENTUM = 0.9


class _Norm(nn.Module):
    def _normalized(self, x: Image, mean: Array, variance: Array) -> Image:
        scale = self.param("scale", nn.initializers.ones, x.shape[-1:])
        bias = self.param("bias", nn.initializers.zeros, x.shape[-1:])
        slope = scale * jax.lax.rsqrt(variance + _EPSILON)
        return (x * slope + (bias - mean * slope)).astype(x.dtype)


class BatchNorm(_Norm):
    """Under `jax.jit`, the statistics span the global batch, however it is sharded."""

    @nn.compact
    def __call__(self, x: Image, train: bool) -> Image:
        mean = self.variable("batch_stats", "mean", jnp.zeros, x.shape[-1:])
        variance = self.variable("batch_stats", "var", jnp.ones, x.shape[-1:])
        if not train:
            return self._normalized(x, mean.value, variance.value)
        own = _mean_and_variance(*_moments(x, (0, 1, 2)))
        for running, value in zip((mean, variance), own, strict=True):
            running.value = _MOMENTUM * running.value + (1 - _MOMENTUM) * value
        return self._normalized(x, *own)


class GroupNorm(_Norm):
    groups: int

    @nn.compact
    def __call__(self, x: Image) -> Image:
        def pooled(by_channel: Array) -> Array:
            means = by_channel.reshape(len(x), 1, 1, self.groups, -1).mean(-1)
            return means.repeat(x.shape[-1] // self.groups, -1)

        return self._normalized(x, *_mean_and_variance(*map(pooled, _moments(x, (1, 2)))))


def batch_norm(x: Image, train: bool, name: str | None = None) -> Image:
    return BatchNorm(name=name)(x, train)


def _moments(x: Image, axes: tuple[int, ...]) -> tuple[Array, Array]:
    x = x.astype(jnp.float32)
    return x.mean(axes), jnp.square(x).mean(axes)


def _mean_and_variance(mean: Array, mean_square: Array) -> tuple[Array, Array]:
    return mean, jnp.maximum(mean_square - jnp.square(mean), 0)
