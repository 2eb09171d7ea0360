"""An event's chip, and the predictors that are worked out from it."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import shapely
from jaxtyping import Float

from wfjax.errors import require
from wfjax.events.event import Event
from wfjax.geo.channels import INFRARED_BANDS, VISIBLE_BANDS
from wfjax.geo.period import Date
from wfjax.geo.shapes import Mask, region_mask
from wfjax.settings.forest import PIXEL_SIZE_M
from wfjax.sources.landsat import Rgb

TERRAIN_MAPS = ("elevation", "slope", "aspect_east", "aspect_north")
INFRARED_MAPS = (*INFRARED_BANDS, "ndvi")
STATISTICS: dict[str, Callable[[np.ndarray], Any]] = {
    "mean": np.mean,
    "std": np.std,
    "min": np.min,
    "max": np.max,
}


@dataclasses.dataclass(frozen=True)
class Chip:
    """All that is known of the place around an event.

    Attributes:
        region: In pixel coordinates; None for an event that is only a point.
        maps: Predictors with a value for each pixel.
        values: Predictors with one value for the event.
    """

    composite: Rgb
    scenes: list[tuple[Date, Rgb]]
    region: shapely.Geometry | None
    maps: Mapping[str, np.ndarray]
    values: Mapping[str, float]

    def closest_scene(self, loss_year: int) -> int:
        """The index of the scene nearest the loss in time; -1 if there is no scene."""
        distances = [abs(date - Date(loss_year, 7, 1)) for date, _ in self.scenes]
        return distances.index(min(distances)) if distances else -1

    def mask(self, radius_m: float, origin: str) -> Mask:
        """The region, or a disc in place of a point."""
        height, width, _ = self.composite.shape
        region = self.region or disc(shapely.Point(width / 2, height / 2), radius_m / PIXEL_SIZE_M)
        return region_mask(region, (height, width), origin)


@dataclasses.dataclass(frozen=True)
class Layout:
    """The predictors of a dataset's examples. What a chip lacks is NaN."""

    maps: tuple[str, ...]
    values: tuple[str, ...]

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any]) -> Layout:
        maps = tuple(metadata["maps"])
        return cls(maps, tuple(metadata["predictors"][len(cls(maps, ()).predictors) :]))

    @property
    def predictors(self) -> list[str]:
        planes = (*VISIBLE_BANDS, *self.maps)
        return [*(f"{name}_{each}" for name in planes for each in STATISTICS), *self.values]

    def stacked_maps(self, chip: Chip) -> Float[np.ndarray, "maps height width"]:
        stack = np.empty((len(self.maps), *chip.composite.shape[:2]), np.float16)
        for plane, name in zip(stack, self.maps, strict=True):
            plane[:] = chip.maps.get(name, np.nan)
        return stack

    def pixels(self, chip: Chip, mask: Mask) -> Float[np.ndarray, "planes pixels"]:
        return np.concatenate([chip.composite[mask].T, self.stacked_maps(chip)[:, mask]])

    def predictor_values(
        self, pixels: Float[np.ndarray, "planes pixels"], values: Mapping[str, float]
    ) -> Float[np.ndarray, " predictors"]:
        known = (plane[np.isfinite(plane)].astype(np.float64) for plane in pixels)
        statistics = [
            f(each) if each.size else np.nan for each in known for f in STATISTICS.values()
        ]
        return np.array(statistics + [values.get(name, np.nan) for name in self.values], np.float32)


def disc(centre: shapely.Point, radius: float) -> shapely.Polygon:
    return centre.buffer(radius, quad_segs=64)


def require_regions(lacking: Sequence[Event], radius_m: float, flag: str) -> None:
    if lacking:
        require(
            radius_m,
            f"{len(lacking):,} events have no region, first {lacking[0].origin}. To use a disc "
            f"around each, give its radius in metres, as in {flag}=300.",
        )


def infrared_maps(
    nir: np.ndarray, swir1: np.ndarray, swir2: np.ndarray, red: np.ndarray
) -> dict[str, np.ndarray]:
    total = nir + red
    ndvi = ((nir - red) / np.where(total > 0, total, np.nan)).clip(-1, 1)
    return dict(zip(INFRARED_MAPS, (nir, swir1, swir2, ndvi), strict=True))


def terrain_maps(
    elevation_m: np.ndarray, slope_deg: np.ndarray, aspect_deg: np.ndarray
) -> dict[str, np.ndarray]:
    """Aspect is an angle, so it is kept as a vector, which is zero on level ground."""
    east, north = (f(np.deg2rad(aspect_deg)) * np.sign(slope_deg) for f in (np.sin, np.cos))
    return dict(zip(TERRAIN_MAPS, (elevation_m, slope_deg, east, north), strict=True))
