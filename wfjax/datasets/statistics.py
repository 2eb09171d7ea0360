"""Channel statistics, for normalising a model's inputs."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from wfjax.errors import require
from wfjax.geo.channels import Channel


def channel_statistics(
    channels: Sequence[Channel], examples: Iterable[Mapping[str, np.ndarray]]
) -> list[Channel]:
    """Fills in each channel's mean and standard deviation over the values that are present."""
    moments = np.zeros((len(channels), 3))
    for example in examples:
        for totals, channel in zip(moments, channels, strict=True):
            # The days of a sequence are so alike that the last can stand for all.
            image = example[channel.name]
            values = (image[-1] if image.ndim == 3 else image).astype(np.float64)
            values = values[~np.isnan(values)]
            totals += values.size, values.sum(), np.square(values).sum()
    described = []
    for (count, total, squares), channel in zip(moments, channels, strict=True):
        require(
            count,
            f"Channel {channel.name} is missing in every training example. Check that its "
            "layer covers the region and period, or leave it out of data.channels.",
        )
        mean = total / count
        std = math.sqrt(max(squares / count - mean**2, 0))
        is_constant = std <= 1e-6 * abs(mean)
        described.append(dataclasses.replace(channel, mean=mean, std=1.0 if is_constant else std))
    return described
