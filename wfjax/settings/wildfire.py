"""Settings of the wildfire datasets, networks and task. docs/configs.md explains each field."""

import dataclasses
import re
from typing import Any

from wfjax.errors import require, require_between
from wfjax.geo.channels import PAPER_CHANNELS, PREVIOUS_FIRE, layer_of
from wfjax.geo.period import Date, Period, days, parse_date
from wfjax.geo.region import Box
from wfjax.settings.assets import resolve_assets
from wfjax.settings.fields import check_ranges

WIDTH_SCHEMES = ((64, 128, 256, 256), (32, 64, 128, 256, 256), (64, 128, 256, 512, 512))


@dataclasses.dataclass(frozen=True)
class WildfireSettings:
    """Empty `region`, `crs`, `start` and `end` are left to the source."""

    input_days: int = 1
    label_days: int = 1
    lead_days: int = 1
    min_clear_days: int = 1
    channels: tuple[str, ...] = PAPER_CHANNELS
    assets: dict[str, Any] = dataclasses.field(default_factory=dict)
    tile_size: int = 128
    resolution_m: float = 1000.0
    region: tuple[float, ...] = ()
    crs: str = ""
    start: str = ""
    end: str = ""
    fire_distance_km: float = 10.0
    no_fire_ratio: float = 2.0
    max_fire_tiles_per_date: int = 0
    split_ratio: tuple[int, ...] = (6, 1, 1)
    validation_years: tuple[int, ...] = ()
    test_years: tuple[int, ...] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        ranges = {
            "input_days": (1, 60),
            "label_days": (1, 60),
            "lead_days": (1, 60),
            "min_clear_days": (1, self.label_days),
            "tile_size": (8, 1024),
            "resolution_m": (10, 50_000),
            "fire_distance_km": (0, 1000),
            "no_fire_ratio": (0, 100),
            "max_fire_tiles_per_date": (0, 1_000_000),
            "seed": (0, 2**31 - 1),
        }
        check_ranges(self, "data", ranges)
        self._check_channels()
        self._check_splits()
        resolve_assets(self.assets)
        if self.region:
            Box.parse(self.region, "data.region")
        self.period_within(Period(Date.min, Date.max))

    def _check_channels(self) -> None:
        require(
            self.channels and len(set(self.channels)) == len(self.channels),
            "data.channels must name at least one channel, and none twice.",
        )
        require("fire" not in self.channels, f"In data.channels, write fire as {PREVIOUS_FIRE}.")
        for name in self.channels:
            require(re.fullmatch("[a-z][a-z0-9_]*", name), f"Name channel {name!r} in a-z, 0-9, _.")

    def _check_splits(self) -> None:
        require(
            len(self.split_ratio) == 3 and min(self.split_ratio) > 0,
            "data.split_ratio needs three positive numbers, such as 6,1,1.",
        )
        require(
            bool(self.validation_years) == bool(self.test_years)
            and not set(self.validation_years) & set(self.test_years),
            "Set both data.validation_years and data.test_years, with no year in both.",
        )

    @property
    def task(self) -> str:
        return "sequence" if self.input_days > 1 else "weekly" if self.label_days > 1 else "daily"

    @property
    def input_layers(self) -> list[str]:
        return [layer_of(channel).name for channel in self.channels]

    @property
    def layers(self) -> list[str]:
        return list(dict.fromkeys([*self.input_layers, "fire"]))

    @property
    def source_options(self) -> dict[str, Any]:
        """For `open_source`."""
        return {"seed": self.seed, "assets": self.assets}

    def period_within(self, default: Period) -> Period:
        """The days that labels may come from."""
        period = Period(
            parse_date(self.start, "data.start") if self.start else default.first,
            parse_date(self.end, "data.end") if self.end else default.last,
        )
        require(period, f"The period runs backwards, from {period}. Check data.start and data.end.")
        return period

    def input_period(self, date: Date) -> Period:
        """The days whose layers predict the label that starts on `date`."""
        return Period.ending(date - days(self.lead_days), self.input_days)

    def label_period(self, date: Date) -> Period:
        return Period.starting(date, self.label_days)


@dataclasses.dataclass(frozen=True)
class NdwsSettings:
    """Next Day Wildfire Spread leaves nothing to choose."""


@dataclasses.dataclass(frozen=True)
class EncoderDecoderSettings:
    widths: tuple[int, ...] = WIDTH_SCHEMES[1]
    skips: bool = True
    recurrent: bool = False
    dropout_rate: float = 0.0
    rematerialize: bool = False

    def __post_init__(self) -> None:
        require_between("The number of model.widths", len(self.widths), 1, 8)
        for width in self.widths:
            require_between("One of model.widths", width, 1, 4096)
        require_between("model.dropout_rate", self.dropout_rate, 0, 0.95)


@dataclasses.dataclass(frozen=True)
class FireTaskSettings:
    fire_weight: float = 3.0
    flips: bool = False
    rotations: bool = False
    noise_std: float = 0.0
    map_megapixels: float = 300.0

    def __post_init__(self) -> None:
        require_between("task.fire_weight", self.fire_weight, 0.001, 100_000)
        require_between("task.noise_std", self.noise_std, 0, 10)
        require_between("task.map_megapixels", self.map_megapixels, 0, 1e7)
