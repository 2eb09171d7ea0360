"""Pixel grids, and where one grid's pixels fall on another."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyproj
from affine import Affine
from jaxtyping import Float

Points = Float[np.ndarray, "*points"]

LONLAT = "EPSG:4326"
_METRES_PER_DEGREE = 111_320.0
# Projections are so nearly linear over this distance that interpolation is good to metres.
_NODE_SPACING_M = 16_000.0
_OUTLINE_STEPS = np.linspace(0.0, 1.0, 9)


class Window(NamedTuple):
    """A rectangle of a grid's pixels."""

    row: int
    col: int
    height: int
    width: int

    @classmethod
    def around(cls, rows: Points, cols: Points) -> Window:
        top, left = math.floor(rows.min()), math.floor(cols.min())
        return cls(top, left, math.ceil(rows.max()) - top, math.ceil(cols.max()) - left)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.height), slice(self.col, self.col + self.width)

    def seen_from(self, outer: Window) -> Window:
        return self._replace(row=self.row - outer.row, col=self.col - outer.col)

    def widened(self, margin: int) -> Window:
        return Window(
            self.row - margin, self.col - margin, self.height + 2 * margin, self.width + 2 * margin
        )

    def within(self, shape: tuple[int, int]) -> Window:
        """What is left of this window on a grid of `shape`, which may be nothing."""
        row, col = max(self.row, 0), max(self.col, 0)
        bottom, right = min(self.row + self.height, shape[0]), min(self.col + self.width, shape[1])
        return Window(row, col, max(bottom - row, 0), max(right - col, 0))

    def holds(self, row: int, col: int) -> bool:
        return 0 <= row - self.row < self.height and 0 <= col - self.col < self.width


@dataclasses.dataclass(frozen=True)
class Grid:
    """Pixels on the Earth. `transform` maps (column, row) of a pixel's corner to (x, y)."""

    crs: str
    transform: Affine
    height: int
    width: int

    @classmethod
    def north_up(
        cls, crs: str, west: float, north: float, pixel_size: float, height: int, width: int
    ) -> Grid:
        return cls(crs, Affine(pixel_size, 0, west, 0, -pixel_size, north), height, width)

    def __hash__(self) -> int:
        # Grids key several caches for every tile, and an Affine is slow to hash.
        return hash((self.transform.c, self.transform.f, self.height, self.width))

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def is_geographic(self) -> bool:
        return parse_crs(self.crs).is_geographic

    @functools.cached_property
    def pixel_size_m(self) -> float:
        """The nominal side of a pixel, which is the same for every window of a grid."""
        return math.sqrt(abs(self.transform.determinant)) * _metres_per_unit(self.crs)

    @property
    def origin_index(self) -> tuple[int, int]:
        """The first pixel's row and column in a numbering that all windows of a grid share."""
        col, row = ~self.transform @ (0.0, 0.0)
        # The odd offset keeps whole and half pixel origins away from the rounding point.
        return math.floor(0.317 - row), math.floor(0.317 - col)

    def crop(self, window: Window) -> Grid:
        return _cropped(self, window)

    def enclosing(self, rows: Points, cols: Points) -> Grid:
        """The smallest window that holds the positions, which may reach beyond this grid."""
        return self.crop(Window.around(rows, cols))

    def blocks(self, size: int) -> Iterator[Window]:
        for row in range(0, self.height, size):
            for col in range(0, self.width, size):
                yield Window(row, col, min(size, self.height - row), min(size, self.width - col))

    def outline(self) -> tuple[Points, Points]:
        """Rows and columns of points along the four edges."""
        along, zeros, ones = _OUTLINE_STEPS, 0 * _OUTLINE_STEPS, 0 * _OUTLINE_STEPS + 1
        rows = np.concatenate([zeros, ones, along, along]) * self.height
        cols = np.concatenate([along, along, zeros, ones]) * self.width
        return rows, cols

    def coordinates(self, rows: Points, cols: Points, crs: str) -> tuple[Points, Points]:
        """The x and y in `crs` of pixel positions; NaN where `crs` does not reach."""
        x, y = _apply(self.transform, cols, rows)
        if crs == self.crs:
            return x, y
        x, y = transformer(self.crs, crs).transform(x, y)
        reached = np.isfinite(x) & np.isfinite(y)
        return np.where(reached, x, np.nan), np.where(reached, y, np.nan)

    def centre(self, crs: str) -> tuple[Points, Points]:
        return self.coordinates(np.array(self.height / 2), np.array(self.width / 2), crs)

    def positions(self, x: Points, y: Points) -> tuple[Points, Points]:
        """The fractional rows and columns of coordinates; pixel centres are at halves."""
        if self.is_geographic:
            x = _nearest_turn(x, (self.transform @ (self.width / 2, self.height / 2))[0])
        cols, rows = _apply(~self.transform, x, y)
        # Without rounding, a point on a pixel's edge would change sides with the window.
        return np.round(rows, 6), np.round(cols, 6)

    def centres_on(self, other: Grid) -> tuple[Points, Points]:
        """The position on `other` of every pixel centre.

        Only a lattice of nodes is projected. All windows of a grid share that lattice, so a
        pixel's result does not depend on the window that it is asked for in.
        """
        step = int(np.clip(_NODE_SPACING_M / self.pixel_size_m, 1, 64))
        (node_rows, *down), (node_cols, *across) = (
            _lattice(origin, size, step)
            for origin, size in zip(self.origin_index, self.shape, strict=True)
        )
        x, y = self.coordinates(node_rows[:, None], node_cols[None, :], other.crs)
        if other.is_geographic and not np.isnan(x).all():
            x = _nearest_turn(x, np.nanmax(x))
        x, y = (_interpolate(_interpolate(nodes.T, *across).T, *down) for nodes in (x, y))
        return other.positions(x, y)


@functools.lru_cache(maxsize=1024)
def window_over(grid: Grid, area: Grid) -> Window | None:
    """The part of `grid` that is needed to resample onto `area`; None if they do not meet."""
    rows, cols = grid.positions(*area.coordinates(*area.outline(), grid.crs))
    if np.isnan(rows).all():
        return None
    spans = []
    for positions, size in ((rows, grid.height), (cols, grid.width)):
        low, high = np.nanmin(positions), np.nanmax(positions)
        # Interpolation needs a neighbour, and edges curve between the outline's points.
        margin = 2 + (high - low) / 200
        spans.append((max(math.floor(low - margin), 0), min(math.ceil(high + margin), size)))
    (top, bottom), (left, right) = spans
    return Window(top, left, bottom - top, right - left) if bottom > top and right > left else None


@functools.lru_cache(maxsize=1024)
def _cropped(grid: Grid, window: Window) -> Grid:
    shift = Affine.translation(window.col, window.row)
    return Grid(grid.crs, grid.transform @ shift, window.height, window.width)


@functools.cache
def parse_crs(crs: str) -> pyproj.CRS:
    return pyproj.CRS.from_user_input(crs)


@functools.cache
def _metres_per_unit(crs: str) -> float:
    parsed = parse_crs(crs)
    return (
        _METRES_PER_DEGREE if parsed.is_geographic else parsed.axis_info[0].unit_conversion_factor
    )


@functools.cache
def transformer(source: str, target: str) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(source, target, always_xy=True)


def _apply(transform: Affine, x: Points, y: Points) -> tuple[Points, Points]:
    t = transform
    return t.a * x + t.b * y + t.c, t.d * x + t.e * y + t.f


def _nearest_turn(longitudes: Points, reference: float) -> Points:
    return longitudes - 360.0 * np.rint((longitudes - reference) / 360.0)


def _lattice(origin: int, size: int, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Node positions along an axis, and for each pixel its node and the share of the next."""
    lead = origin % step
    node, remainder = np.divmod(np.arange(size) + lead, step)
    return np.arange(node[-1] + 2) * step - lead + 0.5, node, remainder / step


def _interpolate(nodes: np.ndarray, index: np.ndarray, share: np.ndarray) -> np.ndarray:
    return nodes[index] + share[:, None] * np.diff(nodes, axis=0)[index]
