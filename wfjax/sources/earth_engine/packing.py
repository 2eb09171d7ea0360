"""How a layer travels and is cached: on which grid, and as which narrow numbers."""

import dataclasses
import functools
import math

import numpy as np

from wfjax.geo import fire, units
from wfjax.geo.grid import LONLAT, Grid
from wfjax.geo.layers import Kind, Layer
from wfjax.geo.resample import Pixels
from wfjax.settings.assets import Asset

_UTM_REACH_M = 9_400_000
_UTM_WIDTH_M = 1_000_000


@dataclasses.dataclass(frozen=True)
class Packing:
    layer: Layer
    asset: Asset
    crs: str = LONLAT

    @functools.cached_property
    def grid(self) -> Grid:
        if size_m := self.asset.utm_pixel_m:
            # Landsat's pixel centres, not its corners, are on whole multiples of the pixel size.
            height, width = int(2 * _UTM_REACH_M // size_m), int(_UTM_WIDTH_M // size_m)
            north = (height // 2 + 0.5) * size_m
            return Grid.north_up(self.crs, -size_m / 2, north, size_m, height, width)
        west, south, east, north = self.asset.bounds
        density = self.asset.pixels_per_degree
        shape = (math.ceil(round(degrees * density, 6)) for degrees in (north - south, east - west))
        return Grid.north_up(LONLAT, west, north, 1 / density, *shape)

    @functools.cached_property
    def dtype(self) -> np.dtype:
        if self.layer.kind is Kind.FIRE and self.asset.coding == "firemask":
            return np.dtype("uint8")
        if self.layer.kind is Kind.CLASSES:
            return np.dtype("<u2")
        return np.dtype("<i2" if self.layer.step else "<f4")

    @functools.cached_property
    def missing(self) -> float:
        """What masked pixels arrive as, since the wire format has no mask. FireMask's own is 0."""
        return {"uint8": 0, "uint16": 2**16 - 1, "int16": -(2**15), "float32": -(2.0**100)}[
            self.dtype.name
        ]

    @property
    def limits(self) -> tuple[int, int] | None:
        """Integers are clamped to these, so that a changed unit cannot wrap into a likely value."""
        return {"uint8": (0, 255), "uint16": (0, 2**16 - 2), "int16": (1 - 2**15, 2**15 - 1)}.get(
            self.dtype.name
        )

    @property
    def from_stored(self) -> tuple[float, float]:
        """The scale and offset from the asset's numbers to the packed ones."""
        scale, offset = units.conversion(self.asset.unit, self.layer.unit, "An asset's unit")
        step = self.layer.step or 1.0
        return self.asset.scale * scale / step, (self.asset.offset * scale + offset) / step

    def unpack(self, packed: np.ndarray) -> Pixels:
        if self.layer.kind is Kind.FIRE:
            return fire.CODINGS[self.asset.coding](packed)
        values = packed * np.float32(self.layer.step or 1)
        if self.asset.members:
            values = np.isin(values, self.asset.members).astype(np.float32)
        values[packed == self.missing] = np.nan
        return values
