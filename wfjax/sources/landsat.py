"""Landsat 8 chips, from any source (Irvin et al. 2020, section 2.2)."""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import UInt8

from wfjax.geo.channels import VISIBLE_BANDS
from wfjax.geo.grid import LONLAT, Grid, transformer
from wfjax.geo.period import Date, Period
from wfjax.geo.region import landsat_crs
from wfjax.geo.resample import Pixels
from wfjax.settings.forest import LANDSAT_8_EVENTS_FROM, PIXEL_SIZE_M, ImagerySettings
from wfjax.sources.base import FetchCost, RasterSource
from wfjax.sources.reader import read_image

Rgb = UInt8[np.ndarray, "height width 3"]
Bands = dict[str, Pixels]

# Forest reflects about 0.03 in the visible, and bare soil seldom more than this.
WHITE_REFLECTANCE = 0.3
# Bits of Collection 2's QA_PIXEL.
_FILL, _CIRRUS, _CLOUD = 1 << 0, 1 << 2, 1 << 3
# A scene whose edge cuts off more of a chip than this does not show it.
_MAX_UNSEEN_SHARE = 0.01
# For a dry run: about this share of tropical scenes is clear enough.
_CLEAR_SHARE = 0.2


def chip_grid(longitude: float, latitude: float, size: int) -> Grid:
    """A square around a place, on the panchromatic band's own pixels."""
    crs = landsat_crs(longitude)
    x, y = transformer(LONLAT, crs).transform(longitude, latitude)
    west, north = (
        PIXEL_SIZE_M * (round(edge - 0.5) + 0.5)
        for edge in (x / PIXEL_SIZE_M - size / 2, y / PIXEL_SIZE_M + size / 2)
    )
    return Grid.north_up(crs, west, north, PIXEL_SIZE_M, size, size)


def scene_period(loss_year: int) -> Period:
    """The four years after the loss, or Landsat 8's first four."""
    first_year = max(loss_year, LANDSAT_8_EVENTS_FROM) + 1
    return Period(Date(first_year, 1, 1), Date(first_year + 3, 12, 31))


def image_scale(settings: ImagerySettings) -> str:
    return (
        f"surface reflectance from 0 to {WHITE_REFLECTANCE}"
        + ", pan-sharpened" * settings.pan_sharpen
    )


class Cover(NamedTuple):
    """Shares of a chip."""

    cloud: float
    cirrus: float
    unseen: float

    @classmethod
    def of(cls, qa: Pixels) -> Cover:
        bits = np.nan_to_num(qa, nan=_FILL).astype(np.uint16)
        return cls(*(float(np.mean(bits & bit > 0)) for bit in (_CLOUD, _CIRRUS, _FILL)))


@dataclasses.dataclass(frozen=True)
class Scenes:
    """The scenes that pass the cloud filter over a chip, and those of its composite."""

    grid: Grid
    clear: tuple[Date, ...]
    composited: tuple[Date, ...]


@dataclasses.dataclass(frozen=True)
class LandsatReader:
    source: RasterSource
    settings: ImagerySettings

    @property
    def _bands(self) -> list[str]:
        return [layer for layer in self.settings.landsat_layers if layer != "qa"]

    def choose(self, grid: Grid, period: Period) -> Scenes | None:
        """Judges scenes on the chip alone, and fetches the chosen. None if no scene shows it."""
        dates = self._dates(grid, period)
        self.source.fetch({"qa": dates}, grid)
        covers = {date: Cover.of(read_image(self.source, "qa", date, grid)) for date in dates}
        covers = {
            date: cover for date, cover in covers.items() if cover.unseen <= _MAX_UNSEEN_SHARE
        }
        clear = [
            date
            for date, cover in covers.items()
            if cover.cloud < self.settings.max_cloud_share and not cover.cirrus
        ]
        composited = clear
        if len(clear) < self.settings.min_composite_scenes:
            composited = sorted(covers, key=covers.__getitem__)[
                : self.settings.min_composite_scenes
            ]
        self.source.fetch(dict.fromkeys(self._bands, sorted({*clear, *composited})), grid)
        return Scenes(grid, tuple(clear), tuple(composited)) if covers else None

    def guess_cost(self, grid: Grid, period: Period) -> FetchCost:
        """What `choose` would fetch for a typical chip."""
        dates = self._dates(grid, period)
        chosen = dates[: max(round(_CLEAR_SHARE * len(dates)), self.settings.min_composite_scenes)]
        return self.source.fetch_cost({"qa": dates} | dict.fromkeys(self._bands, chosen), grid)

    def read(self, scenes: Scenes) -> tuple[Bands, list[tuple[Date, Rgb]]]:
        """The median composite's reflectance, and the clear scenes as images."""
        images = {
            date: self._scene(date, scenes.grid)
            for date in sorted({*scenes.clear, *scenes.composited})
        }
        composite = {
            band: _median(images[date][band] for date in scenes.composited)
            for band in images[scenes.composited[0]]
        }
        return composite, [(date, as_rgb(images[date])) for date in scenes.clear]

    def _dates(self, grid: Grid, period: Period) -> list[Date]:
        """Those with every band. Some scenes have no surface reflectance, or no Tier 1 pan band."""
        found = [
            set(self.source.dates(layer, period, grid)) for layer in self.settings.landsat_layers
        ]
        return sorted(set.intersection(*found))

    def _scene(self, date: Date, grid: Grid) -> Bands:
        bands = {band: read_image(self.source, band, date, grid) for band in self._bands}
        if self.settings.pan_sharpen:
            detail = pan_detail(bands.pop("pan"))
            bands |= {band: bands[band] * detail for band in VISIBLE_BANDS}
        return bands


def pan_detail(pan: Pixels) -> Pixels:
    """The panchromatic band over itself at the other bands' sharpness (high-pass modulation).

    Being a ratio, it adds no colour and needs no calibration. So a top-of-atmosphere band can
    sharpen surface reflectance, which has no panchromatic band of its own.
    """
    blurred = scipy.ndimage.gaussian_filter(pan, sigma=1.0, mode="nearest")
    return np.nan_to_num(pan / np.where(blurred > 0, blurred, np.nan), nan=1.0)


def as_rgb(bands: Bands) -> Rgb:
    visible = np.nan_to_num(np.stack([bands[band] for band in VISIBLE_BANDS], axis=-1))
    return np.rint(255 * (visible / WHITE_REFLECTANCE).clip(0, 1)).astype(np.uint8)


def _median(images: Iterable[Pixels]) -> Pixels:
    """`np.nanmedian`, which is many times slower. Sorting puts NaN last."""
    ordered = np.sort(np.stack(list(images), axis=-1))
    count = np.count_nonzero(~np.isnan(ordered), axis=-1, keepdims=True)
    return np.take_along_axis(ordered, np.concatenate([(count - 1) // 2, count // 2], -1), -1).mean(
        -1
    )
