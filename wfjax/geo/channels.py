"""Channels: layers as a model's inputs."""

import dataclasses
from typing import Any

from wfjax.geo.layers import Kind, Layer, layer_named

PAPER_CHANNELS = (
    "elevation",
    "drought",
    "ndvi",
    "precipitation",
    "humidity",
    "wind_direction",
    "wind_speed",
    "min_temperature",
    "max_temperature",
    "erc",
)
# The fire layer on an input day: 1 for fire, 0 for none.
PREVIOUS_FIRE = "previous_fire"
# The first channels of every forest dataset.
VISIBLE_BANDS = ("red", "green", "blue")
INFRARED_BANDS = ("nir", "swir1", "swir2")


def layer_of(channel: str) -> Layer:
    return layer_named("fire" if channel == PREVIOUS_FIRE else channel)


@dataclasses.dataclass(frozen=True)
class Channel:
    """One input of a dataset, with its statistics on the training split."""

    name: str
    unit: str
    mean: float = 0.0
    std: float = 1.0

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any]) -> tuple["Channel", ...]:
        return tuple(cls(**fields) for fields in metadata["channels"])

    @property
    def kind(self) -> Kind:
        return layer_of(self.name).kind

    @property
    def is_weather(self) -> bool:
        return layer_of(self.name).is_weather
