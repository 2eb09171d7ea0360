"""The expanding half of U-Net (Ronneberger et al. 2015), up to full size."""

from typing import ClassVar

import flax.linen as nn

from wfjax.models.conv import Conv, Image
from wfjax.models.normalization import batch_norm


class UNet(nn.Module):
    """Features start at `2 * width` and halve with each doubling of size."""

    width: int
    needs_dilation: ClassVar[bool] = False

    @nn.compact
    def __call__(self, features: list[Image], train: bool) -> Image:
        *skips, x = features
        for level, skip in enumerate([*reversed(skips), None]):
            width = max(2 * self.width >> level, 8)
            x = nn.relu(batch_norm(Conv(width, name=f"join{level}")(skip, coarse=x), train))
            x = nn.relu(batch_norm(Conv(width, name=f"conv{level}")(x), train))
        return x
