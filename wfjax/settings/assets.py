"""The Earth Engine assets behind each layer, and the ones that can stand in for them."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal

from wfjax.errors import choose, require, require_between
from wfjax.geo import units
from wfjax.geo.layers import layer_named
from wfjax.geo.region import Box
from wfjax.settings.fields import unpack


@dataclasses.dataclass(frozen=True)
class Asset:
    """One band of an image collection, or of an image.

    Attributes:
        scale, offset, unit: Stored numbers times `scale`, plus `offset`, are in `unit`.
        pixels_per_degree, bounds: The longitude and latitude grid that pixels are fetched on.
        average: Whether the asset is finer than that grid, and the server should average it.
    """

    id: str
    band: str
    type: Literal["collection", "image"] = "collection"
    scale: float = 1.0
    offset: float = 0.0
    unit: str = ""
    window_days: int = 1
    coding: Literal["firemask", "detections"] = "firemask"
    pixels_per_degree: float = 120.0
    bounds: tuple[float, ...] = (-180.0, -90.0, 180.0, 90.0)
    average: bool = False


# GRIDMET's own pixel edges, with a few pixels to spare around its extent.
_GRIDMET_WEST, _GRIDMET_NORTH = -124.7875 - 0.25, 49.4 + 1 / 48 + 0.25
_GRIDMET_BOUNDS = (_GRIDMET_WEST, _GRIDMET_NORTH - 25, _GRIDMET_WEST + 58.5, _GRIDMET_NORTH)


def _gridmet(band: str, unit: str = "", asset_id: str = "IDAHO_EPSCOR/GRIDMET") -> Asset:
    return Asset(asset_id, band, unit=unit, pixels_per_degree=24, bounds=_GRIDMET_BOUNDS)


# For each layer, its named assets. The first is the default.
#
# The sinusoidal rows of the fire products are exactly 1/120 degree high, and no pixel is narrower
# than that. So on the default grid every one of their pixels is sampled at least once.
ASSETS = {
    "elevation": {"srtm": Asset("USGS/SRTMGL1_003", "elevation", "image", average=True)},
    "drought": {"gridmet": _gridmet("pdsi", asset_id="GRIDMET/DROUGHT")},
    "ndvi": {
        "viirs": Asset("NASA/VIIRS/002/VNP13A1", "NDVI", window_days=16, average=True),
        "terra": Asset("MODIS/061/MOD13A1", "NDVI", scale=1e-4, window_days=16, average=True),
        "aqua": Asset("MODIS/061/MYD13A1", "NDVI", scale=1e-4, window_days=16, average=True),
    },
    "precipitation": {"gridmet": _gridmet("pr")},
    "humidity": {"gridmet": _gridmet("sph")},
    "wind_direction": {"gridmet": _gridmet("th")},
    "wind_speed": {"gridmet": _gridmet("vs")},
    "min_temperature": {"gridmet": _gridmet("tmmn", "K")},
    "max_temperature": {"gridmet": _gridmet("tmmx", "K")},
    "erc": {"gridmet": _gridmet("erc")},
    "fire": {
        "terra": Asset("MODIS/061/MOD14A1", "FireMask"),
        "aqua": Asset("MODIS/061/MYD14A1", "FireMask"),
        "viirs": Asset("NASA/VIIRS/002/VNP14A1", "FireMask"),
    },
}


def resolve_assets(choices: Mapping[str, Any]) -> dict[str, Asset]:
    """Every layer's asset. A choice is a name from `ASSETS`, or a table of an `Asset`'s fields."""
    assets = {layer: next(iter(named.values())) for layer, named in ASSETS.items()}
    for layer, choice in choices.items():
        key = f"data.assets.{layer}"
        if isinstance(choice, Mapping):
            assets[layer] = _checked(unpack(Asset, choice, key), layer, key)
        else:
            assets[layer] = choose(choose(ASSETS, layer, "layer in data.assets"), choice, key)
    return assets


def _checked(asset: Asset, layer: str, key: str) -> Asset:
    require_between(f"{key}.pixels_per_degree", asset.pixels_per_degree, 0.1, 20_000)
    require_between(f"{key}.window_days", asset.window_days, 1, 366)
    Box.parse(asset.bounds, f"{key}.bounds")
    units.conversion(asset.unit, layer_named(layer).unit, f"{key}.unit")
    require(not (layer == "fire" and asset.average), f"{key}.average would blur fire's classes.")
    return asset
