"""Batch normalisation with PyTorch's constants, which ImageNet weights expect."""

import flax.linen as nn

from wfjax.models.conv import Image


def batch_norm(x: Image, train: bool, name: str | None = None) -> Image:
    """Under `jax.jit`, the statistics span the global batch, however it is sharded."""
    norm = nn.BatchNorm(not train, momentum=0.9, epsilon=1e-5, dtype=x.dtype, name=name)
    return norm(x)
