"""ConvNeXt (Liu et al. 2022)."""

import math

import flax.linen as nn
import jax

from wfjax.models.backbones.stochastic_depth import sometimes_skipped
from wfjax.models.conv import Conv, DepthwiseConv, Image, mean_pool


def _layer_norm(x: Image, name: str) -> Image:
    return nn.LayerNorm(dtype=x.dtype, name=name)(x)


def _gelu(x: Image) -> Image:
    """JAX's exact one goes through `erfc`, which is slower on a CPU."""
    return x * (1 + jax.lax.erf(x * math.sqrt(0.5))) / 2


class _Block(nn.Module):
    dilation: int
    position: float

    @nn.compact
    def __call__(self, x: Image, train: bool) -> Image:
        features = x.shape[-1]
        y = DepthwiseConv(7, dilation=self.dilation, use_bias=True, name="conv_dw")(x)
        y = Conv(4 * features, 1, use_bias=True, name="mlp.fc1")(_layer_norm(y, "norm"))
        y = Conv(features, 1, use_bias=True, name="mlp.fc2")(_gelu(y))
        gamma = self.param("gamma", nn.initializers.constant(1e-6), (features,))
        return x + sometimes_skipped(gamma.astype(x.dtype) * y, self.position, train)


class ConvNeXt(nn.Module):
    """Its first layer has stride 4, so the halved image stands in for the features at stride 2."""

    depths: tuple[int, ...]
    width: int = 96
    dilated: bool = False

    @nn.compact
    def __call__(self, x: Image, train: bool) -> list[Image]:
        features = [mean_pool(x)]
        x = _layer_norm(Conv(self.width, 4, 4, use_bias=True, name="stem.0")(x), "stem.1")
        for stage, depth in enumerate(self.depths):
            name = f"stages.{stage}"
            stride, dilation = (1, 2) if self.dilated and stage == 3 else (2, 1)
            if stage:
                x = Conv(2 * x.shape[-1], 2, stride, use_bias=True, name=f"{name}.downsample.1")(
                    _layer_norm(x, f"{name}.downsample.0")
                )
            for index in range(depth):
                position = (sum(self.depths[:stage]) + index) / sum(self.depths)
                x = _Block(dilation, position, name=f"{name}.blocks.{index}")(x, train)
            features.append(x)
        return features
