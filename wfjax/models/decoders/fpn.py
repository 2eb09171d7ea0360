"""A feature pyramid (Lin et al. 2017) whose levels are summed at stride 4."""

import math
from typing import ClassVar

import flax.linen as nn

from wfjax.models.conv import Conv, Image, resize, upsample
from wfjax.models.normalization import GroupNorm


class FeaturePyramid(nn.Module):
    """The pyramid has `2 * width` features, and each level's branch `width`."""

    width: int
    needs_dilation: ClassVar[bool] = False

    @nn.compact
    def __call__(self, features: list[Image], train: bool) -> Image:
        pyramid, branches = None, []
        for halvings, x in reversed(list(enumerate(features[1:]))):
            lateral = Conv(2 * self.width, 1, use_bias=True, name=f"lateral{halvings}")(x)
            y = pyramid = lateral if pyramid is None else lateral + upsample(pyramid)
            for step in range(max(halvings, 1)):
                y = Conv(self.width, name=f"conv{halvings}_{step}")(y)
                y = nn.relu(GroupNorm(math.gcd(self.width, 32), name=f"norm{halvings}_{step}")(y))
                y = resize(y, 2 * y.shape[1], 2 * y.shape[2]) if halvings else y
            branches.append(y)
        return sum(branches[1:], start=branches[0])
