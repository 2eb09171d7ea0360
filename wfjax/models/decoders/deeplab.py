"""Atrous spatial pyramid pooling (DeepLabV3, Chen et al. 2017), at stride 16."""

from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp

from wfjax.models.conv import Conv, Image
from wfjax.models.normalization import batch_norm

# Half the published rates: a crop of 160 pixels is only 10 wide here.
_RATES = (3, 6, 9)


class DeepLabV3(nn.Module):
    """Every branch has `2 * width` features."""

    width: int
    needs_dilation: ClassVar[bool] = True

    @nn.compact
    def __call__(self, features: list[Image], train: bool) -> Image:
        def unit(x: Image, size: int, dilation: int = 1) -> Image:
            return nn.relu(batch_norm(Conv(2 * self.width, size, 1, dilation)(x), train))

        x = features[-1]
        branches = [unit(x, 1), *(unit(x, 3, rate) for rate in _RATES)]
        context = jnp.broadcast_to(unit(x.mean((1, 2), keepdims=True), 1), branches[0].shape)
        return unit(jnp.concatenate([*branches, context], axis=-1), 1)
