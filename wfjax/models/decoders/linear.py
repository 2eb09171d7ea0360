"""No decoder to speak of: the head reads the backbone's last features, at stride 16."""

from typing import ClassVar

import flax.linen as nn

from wfjax.models.conv import Image
from wfjax.models.normalization import batch_norm


class Linear(nn.Module):
    """For a pre-trained backbone and few events. It has no use for `width`."""

    width: int
    needs_dilation: ClassVar[bool] = True

    @nn.compact
    def __call__(self, features: list[Image], train: bool) -> Image:
        return batch_norm(features[-1], train, "norm")
