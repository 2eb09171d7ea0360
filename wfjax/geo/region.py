"""Boxes of longitude and latitude, and the metric grid that a region is modelled on."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pyproj
from affine import Affine

from wfjax.errors import UserError, require
from wfjax.geo.grid import LONLAT, Grid, Window, parse_crs

US_ALBERS = "EPSG:5070"
MAX_REGION_PIXELS = 400_000_000
# Nominally metric, but too sheared or stretched for a tile to be square on the ground.
_DISTORTED_PROJECTIONS = ("Sinusoidal", "Pseudo Mercator", "Mercator (", "Cylindrical")


@dataclasses.dataclass(frozen=True)
class Box:
    west: float
    south: float
    east: float
    north: float

    @classmethod
    def parse(cls, corners: Sequence[float] | str, name: str) -> Box:
        advice = f"{name} is {corners}; give WEST,SOUTH,EAST,NORTH in degrees"
        try:
            box = cls(*map(float, corners.split(",") if isinstance(corners, str) else corners))
        except TypeError, ValueError:
            raise UserError(f"{advice}.") from None
        require(-180 <= box.west < box.east <= 360, f"{advice}, with WEST less than EAST.")
        require(-90 <= box.south < box.north <= 90, f"{advice}, with -90 <= SOUTH < NORTH <= 90.")
        return box

    @classmethod
    def around(cls, grid: Grid) -> Box:
        lon, lat = grid.coordinates(*grid.outline(), LONLAT)
        lon = lon - 360 * (np.nanmin(lon) >= 180)
        return cls(*map(float, (np.nanmin(lon), np.nanmin(lat), np.nanmax(lon), np.nanmax(lat))))

    @classmethod
    def around_points(cls, longitudes: Sequence[float], latitudes: Sequence[float]) -> Box:
        margin = 0.05
        return cls(
            min(longitudes) - margin,
            min(latitudes) - margin,
            max(longitudes) + margin,
            max(latitudes) + margin,
        )

    def as_grid(self) -> Grid:
        """The box as a single pixel."""
        size = Affine.scale(self.east - self.west, self.south - self.north)
        return Grid(LONLAT, Affine.translation(self.west, self.north) @ size, 1, 1)

    def __contains__(self, other: Box) -> bool:
        return (
            self.west <= other.west
            and self.south <= other.south
            and other.east <= self.east
            and other.north <= self.north
        )

    def __str__(self) -> str:
        return ",".join(f"{corner:.2f}" for corner in dataclasses.astuple(self))


CONTIGUOUS_US = Grid.north_up(US_ALBERS, -2_370_000, 3_190_000, 1000, height=2940, width=4640)
_ALBERS_REACH = Box(-130.0, 20.0, -60.0, 53.0)


def metric_grid(footprint: Grid, resolution_m: float, crs: str | None = None) -> Grid:
    """The smallest north-up grid of square pixels that covers `footprint`.

    A footprint that already is in a suitable projection keeps it, and its pixel edges too, so
    that data at the right resolution passes through resampling unchanged.
    """
    crs = _checked(crs) if crs else _suitable_crs(footprint)
    anchor = footprint.transform @ (0, 0) if crs == footprint.crs else (0.0, 0.0)
    lattice = Grid.north_up(crs, *anchor, resolution_m, 1, 1)
    window = covering(lattice, footprint)
    if window is None:
        raise UserError(f"The region does not fit in {crs}. Set data.region or data.crs.")
    return lattice.crop(window)


def covering(lattice: Grid, footprint: Grid) -> Window | None:
    """The window that covers `footprint`, within `lattice` or not; None if its CRS has no room."""
    steps = np.linspace(0, 1, 65)
    x, y = footprint.coordinates(
        steps[:, None] * footprint.height, steps * footprint.width, lattice.crs
    )
    return Window.around(*lattice.positions(x, y)) if np.isfinite(x).all() else None


def landsat_crs(longitude: float) -> str:
    """Landsat uses the northern UTM zones on both sides of the equator."""
    return f"EPSG:{32601 + int((longitude + 180) // 6) % 60}"


def _is_metric(crs: pyproj.CRS) -> bool:
    return crs.is_projected and crs.axis_info[0].unit_conversion_factor == 1


def _checked(crs: str) -> str:
    try:
        parsed = parse_crs(crs)
    except pyproj.exceptions.CRSError:
        raise UserError(f"data.crs is {crs!r}; give a code such as {US_ALBERS}.") from None
    require(_is_metric(parsed), f"data.crs is {crs!r}; give a projection in metres.")
    return crs


def _suitable_crs(footprint: Grid) -> str:
    own = parse_crs(footprint.crs)
    method = own.coordinate_operation.method_name if own.coordinate_operation else ""
    if _is_metric(own) and not any(name in method for name in _DISTORTED_PROJECTIONS):
        return footprint.crs
    box = Box.around(footprint)
    if box in _ALBERS_REACH:
        return US_ALBERS
    lon, lat = round((box.west + box.east) / 2), round((box.south + box.north) / 2)
    return f"+proj=laea +lat_0={lat} +lon_0={lon} +datum=WGS84 +units=m"
