"""Fire observations: providers' codes, the fire layer's values, and labels."""

from collections.abc import Callable

import numpy as np

# Values of the fire layer. NaN means not seen: cloud, a gap in the swath, an outage.
WATER, CLEAR_LAND, FIRE = -1, 0, 1

# Labels in datasets; fire is FIRE.
UNCERTAIN, NO_FIRE = -1, 0

# Indexed by MODIS and VIIRS FireMask class: 3 water, 5 land, 7 to 9 fire by rising confidence.
_FIREMASK = np.full(256, np.inf, np.float32)
_FIREMASK[:10] = [np.nan, np.nan, np.nan, WATER, np.nan, CLEAR_LAND, np.nan, FIRE, FIRE, FIRE]


def from_firemask(codes: np.ndarray) -> np.ndarray:
    """Decodes FireMask classes. Any other number becomes infinite, for the range check to find."""
    return _FIREMASK.take(np.fmin(np.fmax(codes, 0), 255).astype(np.uint8))


def from_detections(values: np.ndarray) -> np.ndarray:
    return (values > 0).astype(np.float32)


CODINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "firemask": from_firemask,
    "detections": from_detections,
}
