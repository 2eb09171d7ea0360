"""The Earth Engine assets behind each layer, and the ones that can stand in for them."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal

from wfjax.errors import choose, require, require_between
from wfjax.geo import units
from wfjax.geo.layers import Kind, layer_named
from wfjax.geo.region import Box
from wfjax.settings.fields import unpack


@dataclasses.dataclass(frozen=True)
class Asset:
    """One band of an image collection, or of an image.

    Attributes:
        type: A `collection` has dates. A `mosaic` is a collection joined into one image, and a
            `table` gives the distance in metres to its nearest feature.
        scale, offset, unit: Stored numbers times `scale`, plus `offset`, are in `unit`.
        pixels_per_degree, bounds: The longitude and latitude grid that pixels are fetched on.
        utm_pixel_m: If set, pixels are instead fetched on Landsat's grid of the local UTM zone.
        average: Whether the asset is finer than that grid, and the server should average it.
        daily: How the images of one day are joined.
        members: If set, these stored classes become 1 and all others 0.
    """

    id: str
    band: str
    type: Literal["collection", "image", "mosaic", "table"] = "collection"
    scale: float = 1.0
    offset: float = 0.0
    unit: str = ""
    window_days: int = 1
    coding: Literal["firemask", "detections"] = "firemask"
    pixels_per_degree: float = 120.0
    bounds: tuple[float, ...] = (-180.0, -90.0, 180.0, 90.0)
    utm_pixel_m: float = 0.0
    average: bool = False
    daily: Literal["mosaic", "mean"] = "mosaic"
    members: tuple[int, ...] = ()


# GRIDMET's own pixel edges, with a few pixels to spare around its extent.
_GRIDMET_WEST, _GRIDMET_NORTH = -124.7875 - 0.25, 49.4 + 1 / 48 + 0.25
_GRIDMET_BOUNDS = (_GRIDMET_WEST, _GRIDMET_NORTH - 25, _GRIDMET_WEST + 58.5, _GRIDMET_NORTH)


def _gridmet(band: str, unit: str = "", asset_id: str = "IDAHO_EPSCOR/GRIDMET") -> Asset:
    return Asset(asset_id, band, unit=unit, pixels_per_degree=24, bounds=_GRIDMET_BOUNDS)


_FLUX = "_surface_6_Hour_Average"
# CFSv2's bands for the rows of ForestNet's Table A2 that it has.
CLIMATE_BANDS = {
    "longwave_down": f"Downward_Long-Wave_Radp_Flux{_FLUX}",
    "longwave_up": f"Upward_Long-Wave_Radp_Flux{_FLUX}",
    "shortwave_down": f"Downward_Short-Wave_Radiation_Flux{_FLUX}",
    "shortwave_up": f"Upward_Short-Wave_Radiation_Flux{_FLUX}",
    "latent_heat": f"Latent_heat_net_flux{_FLUX}",
    "sensible_heat": f"Sensible_heat_net_flux{_FLUX}",
    "potential_evaporation": f"Potential_Evaporation_Rate{_FLUX}",
    "rain_rate": f"Precipitation_rate{_FLUX}",
    "specific_humidity": "Specific_humidity_height_above_ground",
    "soil_moisture": "Volumetric_Soil_Moisture_Content_depth_below_surface_layer_5_cm",
    "surface_pressure": "Pressure_surface",
    "wind_east": "u-component_of_wind_height_above_ground",
    "wind_north": "v-component_of_wind_height_above_ground",
}
_CLIMATE_UNITS = {"rain_rate": "kg/m2/s", "surface_pressure": "Pa"}
_LANDSAT = "LANDSAT/LC08/C02/T1_L2"
_LANDSAT_BANDS = {"blue": 2, "green": 3, "red": 4, "nir": 5, "swir1": 6, "swir2": 7}
_ACCESSIBILITY = (
    "projects/malariaatlasproject/assets/accessibility/accessibility_to_cities/2015_v1_0"
)


def _cfsv2(layer: str, band: str) -> Asset:
    unit = _CLIMATE_UNITS.get(layer, "")
    return Asset("NOAA/CFSV2/FOR6H_HARMONIZED", band, unit=unit, pixels_per_degree=5, daily="mean")


def _reflectance(number: int) -> Asset:
    return Asset(_LANDSAT, f"SR_B{number}", scale=2.75e-5, offset=-0.2, utm_pixel_m=30)


# For each layer, its named assets. The first is the default.
#
# The sinusoidal rows of the fire products are exactly 1/120 degree high, and no pixel is narrower
# than that. So on the default grid every one of their pixels is sampled at least once.
ASSETS = {
    "elevation": {
        "srtm": Asset("USGS/SRTMGL1_003", "elevation", "image", average=True),
        # Its own pixels, whose centres are on whole seconds of arc.
        "srtm_30m": Asset(
            "USGS/SRTMGL1_003",
            "elevation",
            "image",
            pixels_per_degree=3600,
            bounds=(-180 + 1 / 7200, -60, 180, 60 + 1 / 7200),
        ),
    },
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
    **{layer: {"landsat8": _reflectance(number)} for layer, number in _LANDSAT_BANDS.items()},
    "pan": {"landsat8": Asset("LANDSAT/LC08/C02/T1_TOA", "B8", utm_pixel_m=15)},
    "qa": {"landsat8": Asset(_LANDSAT, "QA_PIXEL", utm_pixel_m=30)},
    **{layer: {"cfsv2": _cfsv2(layer, band)} for layer, band in CLIMATE_BANDS.items()},
    "peat": {
        "natural_lands": Asset(
            "WRI/SBTN/naturalLands/v1_1/2020",
            "classification",
            "image",
            pixels_per_degree=3600,
            members=(9, 11, 18, 20),
        )
    },
    "road_distance": {
        "grip4": Asset(
            "projects/sat-io/open-datasets/GRIP4/South-East-Asia", "distance", "table", unit="m"
        )
    },
    "city_travel_time": {"malaria_atlas": Asset(_ACCESSIBILITY, "accessibility", "image")},
    "loss_year": {
        "hansen": Asset(
            "UMD/hansen/global_forest_change_2025_v1_13",
            "lossyear",
            "image",
            pixels_per_degree=4000,
        )
    },
    "primary_forest": {
        "glad": Asset(
            "UMD/GLAD/PRIMARY_HUMID_TROPICAL_FORESTS/v1",
            "Primary_HT_forests",
            "mosaic",
            pixels_per_degree=4000,
        )
    },
    "land_cover": {
        "worldcover": Asset("ESA/WorldCover/v100", "Map", "mosaic", pixels_per_degree=12_000)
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
    has_classes = layer_named(layer).kind in (Kind.FIRE, Kind.CLASSES) or asset.members
    require(not (has_classes and asset.average), f"{key}.average would blur its classes.")
    return asset
