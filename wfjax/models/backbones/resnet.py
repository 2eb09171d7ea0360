"""ResNet (He et al. 2016), with the stride on each block's first 3 x 3 convolution."""

import flax.linen as nn

from wfjax.models.conv import Conv, Image, overlapping_max_pool
from wfjax.models.normalization import batch_norm


class _Block(nn.Module):
    features: int
    bottleneck: bool
    stride: int
    dilation: int

    @nn.compact
    def __call__(self, x: Image, train: bool) -> Image:
        narrow, stride, dilation = self.features, self.stride, self.dilation
        # Each layer's features, size and stride.
        basic = [(narrow, 3, stride), (narrow, 3, 1)]
        layers = [(narrow, 1, 1), basic[0], (4 * narrow, 1, 1)] if self.bottleneck else basic
        y = x
        for number, (features, size, own_stride) in enumerate(layers, 1):
            conv = Conv(features, size, own_stride, dilation, name=f"conv{number}")
            y = conv(nn.relu(y) if number > 1 else y)
            y = batch_norm(y, train, f"bn{number}")
        if x.shape != y.shape:
            x = batch_norm(
                Conv(y.shape[-1], 1, stride, name="downsample.0")(x), train, "downsample.1"
            )
        return nn.relu(x + y)


class ResNet(nn.Module):
    depths: tuple[int, ...]
    bottleneck: bool = False
    width: int = 64
    dilated: bool = False

    @nn.compact
    def __call__(self, x: Image, train: bool) -> list[Image]:
        x = nn.relu(batch_norm(Conv(self.width, 7, 2, name="conv1")(x), train, "bn1"))
        features, x = [x], overlapping_max_pool(x)
        for stage, depth in enumerate(self.depths):
            dilation = 2 if self.dilated and stage == 3 else 1
            for index in range(depth):
                stride = 2 if stage and not index and dilation == 1 else 1
                name = f"layer{stage + 1}.{index}"
                x = _Block(self.width << stage, self.bottleneck, stride, dilation, name=name)(
                    x, train
                )
            features.append(x)
        return features
