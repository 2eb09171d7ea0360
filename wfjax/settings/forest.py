"""Settings of the forest datasets, networks and tasks. docs/forestnet.md explains each field."""

import dataclasses
import typing
from typing import Any, Literal

from wfjax.errors import require
from wfjax.geo.channels import INFRARED_BANDS, VISIBLE_BANDS
from wfjax.geo.region import Box
from wfjax.settings.assets import CLIMATE_BANDS, resolve_assets
from wfjax.settings.fields import check_ranges

PIXEL_SIZE_M = 15.0
MAX_RADIUS_M = 20_000
# Landsat 8 shows the year after a loss only for losses from this year on.
LANDSAT_8_EVENTS_FROM = 2012

BaselineName = Literal[
    "logistic", "ridge", "nearest_neighbours", "mlp", "decision_tree", "random_forest"
]


@dataclasses.dataclass(frozen=True)
class ImagerySettings:
    """How chips are made from a source's Landsat scenes."""

    image_size: int = 332
    max_cloud_share: float = 0.5
    min_composite_scenes: int = 5
    pan_sharpen: bool = True
    assets: dict[str, Any] = dataclasses.field(default_factory=dict)
    seed: int = 0

    def __post_init__(self) -> None:
        ranges = {
            "image_size": (16, 2048),
            "max_cloud_share": (0, 1),
            "min_composite_scenes": (1, 100),
            "seed": (0, 2**31 - 1),
        }
        check_ranges(self, "data", ranges)
        resolve_assets(self.assets)

    @property
    def landsat_layers(self) -> list[str]:
        return ["qa", *VISIBLE_BANDS, *["pan"] * self.pan_sharpen]

    @property
    def source_options(self) -> dict[str, Any]:
        """For `open_source`. Slopes need the terrain at its own resolution."""
        return {"seed": self.seed, "assets": {"elevation": "srtm_30m"} | self.assets}


@dataclasses.dataclass(frozen=True)
class DriverSettings(ImagerySettings):
    """A release in the authors' layout uses only `classes`, `region_radius_m` and `seed`."""

    classes: tuple[str, ...] = ()
    region_radius_m: float = 0.0
    drop_changed_before_2012: bool = True
    skip_events_without_scenes: bool = False
    infrared: bool = True
    terrain: bool = True
    site_layers: tuple[str, ...] = ("peat", "road_distance", "city_travel_time")
    climate_layers: tuple[str, ...] = tuple(CLIMATE_BANDS)
    climate_years: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(self, "data", {"region_radius_m": (0, MAX_RADIUS_M), "climate_years": (1, 30)})

    @property
    def landsat_layers(self) -> list[str]:
        return [*super().landsat_layers, *INFRARED_BANDS * self.infrared]

    @property
    def layers(self) -> list[str]:
        return [
            *self.landsat_layers,
            *["elevation"] * self.terrain,
            *self.site_layers,
            *self.climate_layers,
        ]


@dataclasses.dataclass(frozen=True)
class LandCoverSettings(ImagerySettings):
    """`year` is the map's. Scenes come from the year before it to two years after."""

    region: tuple[float, ...] = ()
    year: int = 2020
    max_tiles: int = 0
    event_size: int = 332

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(
            self,
            "data",
            {"year": (1984, 2100), "max_tiles": (0, 10_000_000), "event_size": (0, 2048)},
        )
        if self.region:
            Box.parse(self.region, "data.region")

    @property
    def layers(self) -> list[str]:
        return [*self.landsat_layers, "land_cover"]


@dataclasses.dataclass(frozen=True)
class SegmenterSettings:
    # What two networks must agree on to share weights.
    ARCHITECTURE = ("backbone", "decoder", "decoder_width")

    backbone: str = "efficientnet_b2"
    decoder: str = "fpn"
    decoder_width: int = 128
    dropout_rate: float = 0.2
    test_flips: bool = False
    test_transpose: bool = False
    initial_weights: str = ""

    def __post_init__(self) -> None:
        check_ranges(self, "model", {"decoder_width": (4, 1024), "dropout_rate": (0, 0.95)})

    @property
    def test_views(self) -> int:
        """The forward passes that one image takes outside training."""
        return 4**self.test_flips * 2**self.test_transpose


@dataclasses.dataclass(frozen=True)
class ForestNetSettings(SegmenterSettings):
    fusion: bool = False


@dataclasses.dataclass(frozen=True)
class BaselineSettings:
    name: Literal["baselines"] = "baselines"
    classifiers: tuple[BaselineName, ...] = typing.get_args(BaselineName)
    units: tuple[Literal["region", "pixel"], ...] = ("region", "pixel")
    pixels_per_event: int = 8

    def __post_init__(self) -> None:
        require(
            self.classifiers and self.units, "model.classifiers and model.units cannot be empty."
        )
        check_ranges(self, "model", {"pixels_per_event": (1, 100_000)})


@dataclasses.dataclass(frozen=True)
class SegmentationSettings:
    """Each augmentation's value is the share of training examples that get it."""

    crop_size: int = 160
    loss: Literal["cross_entropy", "focal", "dice", "focal_dice"] = "focal_dice"
    focal_gamma: float = 2.0
    dice_share: float = 0.5
    flips: bool = True
    affine: float = 0.5
    salt_and_pepper: float = 0.1
    cloud: float = 0.1
    haze: float = 0.1
    fog: float = 0.1

    def __post_init__(self) -> None:
        shares = (
            "dice_share",
            "affine",
            "salt_and_pepper",
            "cloud",
            "haze",
            "fog",
        )
        ranges = {"crop_size": (16, 2048), "focal_gamma": (0, 10)}
        check_ranges(self, "task", ranges | dict.fromkeys(shares, (0, 1)))


@dataclasses.dataclass(frozen=True)
class DriverTaskSettings(SegmentationSettings):
    scene_augmentation: bool = False
    region_loss_weight: float = 1.0
    class_balance: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(self, "task", {"region_loss_weight": (0, 1000), "class_balance": (0, 1)})
