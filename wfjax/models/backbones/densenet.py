"""DenseNet-BC (Huang et al. 2017)."""

import flax.linen as nn
import jax.numpy as jnp

from wfjax.models.conv import Conv, Image, mean_pool, overlapping_max_pool
from wfjax.models.normalization import batch_norm

_GROWTH = 32


class DenseNet(nn.Module):
    depths: tuple[int, ...]
    dilated: bool = False

    @nn.compact
    def __call__(self, x: Image, train: bool) -> list[Image]:
        def activate(x: Image, name: str) -> Image:
            return nn.relu(batch_norm(x, train, f"features.{name}"))

        x = activate(Conv(2 * _GROWTH, 7, 2, name="features.conv0")(x), "norm0")
        features, x = [x], overlapping_max_pool(x)
        for stage, depth in enumerate(self.depths, 1):
            dilation = 2 if self.dilated and stage == 4 else 1
            if stage > 1:
                name = f"transition{stage - 1}"
                x = activate(x, f"{name}.norm")
                # Pooling commutes with a 1 x 1 convolution, and leaves it a quarter of the work.
                x = mean_pool(x) if dilation == 1 else x
                x = Conv(x.shape[-1] // 2, 1, name=f"features.{name}.conv")(x)
            for number in range(1, depth + 1):
                name = f"denseblock{stage}.denselayer{number}"
                y = Conv(4 * _GROWTH, 1, name=f"features.{name}.conv1")(
                    activate(x, f"{name}.norm1")
                )
                y = activate(y, f"{name}.norm2")
                y = Conv(_GROWTH, 3, 1, dilation, name=f"features.{name}.conv2")(y)
                x = jnp.concatenate([x, y], axis=-1)
            features.append(x if stage < 4 else activate(x, "norm5"))
        return features
