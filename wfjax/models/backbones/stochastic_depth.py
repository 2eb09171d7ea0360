"""Skipping residual branches at random in training (Huang et al. 2016)."""

import flax.linen as nn

from wfjax.models.conv import Image

_MAX_SKIP_RATE = 0.2


def sometimes_skipped(branch: Image, position: float, train: bool) -> Image:
    """Drops whole examples. `position` is the share of the blocks that come before this one."""
    dropout = nn.Dropout(
        _MAX_SKIP_RATE * position, broadcast_dims=(1, 2, 3), deterministic=not train
    )
    return dropout(branch)
