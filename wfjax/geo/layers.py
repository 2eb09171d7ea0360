"""The catalogue of layers: what each measures, in which unit, and what values it can take."""

import dataclasses
import enum
import math

import numpy as np

_MAX_IMPOSSIBLE_SHARE = 0.05


class Kind(enum.StrEnum):
    """How a layer's values combine, in resampling and as a model's input."""

    CONTINUOUS = "continuous"
    DIRECTION = "direction"  # Degrees clockwise from north.
    CLASSES = "classes"  # Codes or bits, which are never mixed.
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
        in_scenes: Whether each image covers a patch of its own, so that a date may have several.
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
    in_scenes: bool = False

    def possible(self, values: np.ndarray) -> np.ndarray:
        """Returns `values` with NaN in place of those that cannot be real."""
        within = (values >= self.low - self.undershoot) & (values <= self.high)
        return np.where(within, np.maximum(values, self.low), np.nan)

    def cleaned(self, values: np.ndarray) -> np.ndarray | None:
        """Blanks stray impossible values. None if there are so many that the unit must be wrong."""
        lowest, highest = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        if not (lowest < self.low or highest > self.high):
            return values
        possible, known = self.possible(values), ~np.isnan(values)
        impossible = np.count_nonzero(np.isnan(possible) & known)
        return None if impossible > max(_MAX_IMPOSSIBLE_SHARE * known.sum(), 1) else possible

    def describe_excess(self, values: np.ndarray) -> str:
        return (
            f"values from {np.nanmin(values):g} to {np.nanmax(values):g}, where only "
            f"{self.low:g} to {self.high:g} {self.unit} is possible"
        )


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
        *(
            Layer(band, "reflectance", -0.25, 1.62, step=5e-5, in_scenes=True)
            for band in ("blue", "green", "red", "nir", "swir1", "swir2", "pan")
        ),
        Layer("qa", "bits", 0, 65_535, Kind.CLASSES, in_scenes=True),
        Layer("land_cover", "class", 0, 32_767, Kind.CLASSES, max_age_days=36_600),
        Layer("loss_year", "year", 0, 2100, Kind.CLASSES),
        Layer("primary_forest", "class", 0, 1, Kind.CLASSES),
        Layer("peat", "class", 0, 1, Kind.CLASSES),
        Layer("road_distance", "km", 0, 5000),
        Layer("city_travel_time", "min", 0, 65_000),
        *(
            Layer(flux, "W/m2", -3000, 10_000, step=0.4)
            for flux in (
                "longwave_down",
                "longwave_up",
                "shortwave_down",
                "shortwave_up",
                "latent_heat",
                "sensible_heat",
                "potential_evaporation",
            )
        ),
        Layer("rain_rate", "mm/day", 0, 2000, step=0.1),
        Layer("specific_humidity", "kg/kg", 0, 0.06, step=2e-6),
        Layer("soil_moisture", "m3/m3", 0, 1.01, step=1e-4),
        Layer("surface_pressure", "hPa", 300, 1100, step=0.05),
        *(Layer(wind, "m/s", -100, 100, step=0.005) for wind in ("wind_east", "wind_north")),
    )
}

_FLOAT16_MAX = float(np.finfo(np.float16).max)


def layer_named(name: str) -> Layer:
    """A layer of the catalogue, or a user's own, which need only fit 16-bit storage."""
    return LAYERS.get(name) or Layer(name, "", -_FLOAT16_MAX, _FLOAT16_MAX)
