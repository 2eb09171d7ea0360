"""A feature pyramid (Lin et al. 2017) whose levels are summed at stride 4."""

import math
from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp

from wfjax.models.conv import Conv, Image, convolve, convolve_upsampled, resize, upsample
from wfjax.models.normalization import GroupNorm


class FeaturePyramid(nn.Module):
    """The pyramid has `2 * width` features, and each level's branch `width`."""

    width: int
    needs_dilation: ClassVar[bool] = False

    @nn.compact
    def __call__(self, features: list[Image], train: bool) -> Image:
        _, finest, *coarser = features
        pyramid, branches = None, []
        for halvings, x in reversed(list(enumerate(coarser, 1))):
            lateral = self._lateral(halvings)(x)
            y = pyramid = lateral if pyramid is None else lateral + upsample(pyramid)
            for step in range(halvings):
                y = self._activate(
                    Conv(self.width, name=f"conv{halvings}_{step}")(y), halvings, step
                )
                y = resize(y, 2 * y.shape[1], 2 * y.shape[2])
            branches.append(y)
        assert pyramid is not None
        return sum(branches, start=self._activate(self._finest_level(finest, pyramid), 0, 0))

    def _lateral(self, halvings: int) -> Conv:
        return Conv(2 * self.width, 1, use_bias=True, name=f"lateral{halvings}")

    def _activate(self, x: Image, halvings: int, step: int) -> Image:
        return nn.relu(GroupNorm(math.gcd(self.width, 32), name=f"norm{halvings}_{step}")(x))

    def _finest_level(self, x: Image, above: Image) -> Image:
        """`conv(lateral(x) + upsample(above))`, the largest convolution of the network.

        All of it is linear. So where `x` has few features, the two kernels are multiplied first,
        the bias becomes the weight of a plane of ones, and the wide sum is never formed.
        """
        lateral, conv = self._lateral(0), Conv(self.width, name="conv0_0")
        if 2 * x.shape[-1] > self.width:
            return conv(lateral(x) + upsample(above))
        (widening, bias), (kernel, _) = lateral.weights(x.shape[-1]), conv.weights(above.shape[-1])
        assert bias is not None
        ones = jnp.ones((1, *x.shape[1:3], 1), x.dtype)
        return (
            convolve(x, (widening[0, 0] @ kernel).astype(x.dtype))
            + convolve(ones, (bias @ kernel)[:, :, None].astype(x.dtype))
            + convolve_upsampled(above, kernel.astype(x.dtype))
        )
