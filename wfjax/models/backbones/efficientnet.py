"""EfficientNet (Tan and Le 2019)."""

import math
from typing import NamedTuple

import flax.linen as nn

from wfjax.models.backbones.stochastic_depth import sometimes_skipped
from wfjax.models.conv import Conv, DepthwiseConv, Image
from wfjax.models.normalization import batch_norm


class _Stage(NamedTuple):
    expansion: int
    size: int
    stride: int
    features: int
    depth: int


# B0, from Table 1 of the paper.
_STAGES = (
    _Stage(1, 3, 1, 16, 1),
    _Stage(6, 3, 2, 24, 2),
    _Stage(6, 5, 2, 40, 2),
    _Stage(6, 3, 2, 80, 3),
    _Stage(6, 5, 1, 112, 3),
    _Stage(6, 5, 2, 192, 4),
    _Stage(6, 3, 1, 320, 1),
)
_LAST_HALVING = 5


class _InvertedResidual(nn.Module):
    stage: _Stage
    dilation: int
    position: float

    @nn.compact
    def __call__(self, x: Image, train: bool) -> Image:
        expansion, size, stride, features, _ = self.stage
        inputs, norms, y = x.shape[-1], iter(("bn1", "bn2", "bn3")), x
        if expansion > 1:
            y = Conv(inputs * expansion, 1, name="conv_pw")(y)
            y = nn.silu(batch_norm(y, train, next(norms)))
        y = DepthwiseConv(size, stride, self.dilation, name="conv_dw")(y)
        y = nn.silu(batch_norm(y, train, next(norms)))

        squeezed = Conv(inputs // 4, 1, use_bias=True, name="se.conv_reduce")(
            y.mean((1, 2), keepdims=True)
        )
        y *= nn.sigmoid(
            Conv(y.shape[-1], 1, use_bias=True, name="se.conv_expand")(nn.silu(squeezed))
        )

        y = Conv(features, 1, name="conv_pwl" if expansion > 1 else "conv_pw")(y)
        y = batch_norm(y, train, next(norms))
        return x + sometimes_skipped(y, self.position, train) if x.shape == y.shape else y


class EfficientNet(nn.Module):
    """`width` and `depth` multiply B0's."""

    width: float
    depth: float
    dilated: bool = False

    def _widened(self, features: int) -> int:
        """The nearest multiple of 8 that loses at most a tenth."""
        exact = features * self.width
        nearest = int(exact + 4) // 8 * 8
        return nearest + 8 * (nearest < 0.9 * exact)

    @nn.compact
    def __call__(self, x: Image, train: bool) -> list[Image]:
        x = nn.silu(batch_norm(Conv(self._widened(32), 3, 2, name="conv_stem")(x), train, "bn1"))
        depths = [math.ceil(stage.depth * self.depth) for stage in _STAGES]
        features = []
        for number, stage in enumerate(_STAGES):
            if stage.stride > 1:
                features.append(x)
            dilation = 2 if self.dilated and number >= _LAST_HALVING else 1
            for index in range(depths[number]):
                stride = 1 if index or dilation > 1 else stage.stride
                block = stage._replace(stride=stride, features=self._widened(stage.features))
                position = (sum(depths[:number]) + index) / sum(depths)
                x = _InvertedResidual(block, dilation, position, name=f"blocks.{number}.{index}")(
                    x, train
                )
        return [*features, x]
