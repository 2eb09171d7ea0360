"""The catalogue of layers: what each measures, in which unit, and what values it can take."""

import dataclasses
import enum
import math

import numpy as np


class Kind(enum.StrEnum):
    """How a layer's values combine, in resampling and as a model's input."""

    CONTINUOUS = "continuous"
    DIRECTION = "direction"  # Degrees clockwise from north.
    FIRE = "fire"  # The values in `wfjax.geo.fire`.


@dataclasses.dataclass(frozen=True)
class Layer:
    """A quantity that sources provide.

    Attributes:
        low, high: The physically possible values.
        undershoot: How far below `low` a provider's interpolation may stray. Such values are
            raised to `low`.
        max_age_days: How long after its window has ended an image still stands for the present.
        step: A precision that loses nothing of note, and fits the range in 16 bits; 0 if unknown.
    """

    name: str
    unit: str
    low: float = -math.inf
    high: float = math.inf
    kind: Kind = Kind.CONTINUOUS
    undershoot: float = 0.0
    max_age_days: int = 0
    is_weather: bool = False
    step: float = 0.0

    def possible(self, values: np.ndarray) -> np.ndarray:
        """Returns `values` with NaN in place of those that cannot be real."""
        within = (values >= self.low - self.undershoot) & (values <= self.high)
        return np.where(within, np.maximum(values, self.low), np.nan)


LAYERS = {
    layer.name: layer
    for layer in (
        Layer("elevation", "m", -500, 9000, step=0.5),
        Layer("drought", "PDSI", -25, 25, max_age_days=10, step=0.001),
        Layer("ndvi", "NDVI", -1, 1, max_age_days=32, step=0.0001),
        Layer("precipitation", "mm/day", 0, 2000, undershoot=10, is_weather=True, step=0.1),
        Layer("humidity", "kg/kg", 0, 0.06, is_weather=True, step=2e-06),
        Layer("wind_direction", "degree", 0, 360, Kind.DIRECTION, is_weather=True, step=0.02),
        Layer("wind_speed", "m/s", 0, 80, is_weather=True, step=0.005),
        Layer("min_temperature", "degC", -90, 60, is_weather=True, step=0.005),
        Layer("max_temperature", "degC", -90, 65, is_weather=True, step=0.005),
        Layer("erc", "ERC", 0, 250, undershoot=10, is_weather=True, step=0.01),
        Layer("population", "1/km2", 0, 65_000, max_age_days=3660),
        Layer("fire", "class", -1, 1, Kind.FIRE),
    )
}

_FLOAT16_MAX = float(np.finfo(np.float16).max)


def layer_named(name: str) -> Layer:
    """A layer of the catalogue, or a user's own, which need only fit 16-bit storage."""
    return LAYERS.get(name) or Layer(name, "", -_FLOAT16_MAX, _FLOAT16_MAX)
