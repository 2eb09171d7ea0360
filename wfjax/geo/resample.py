"""The one resampler, for every source.

A pixel's result never depends on the window that it is computed in, so tiles, labels and maps
agree wherever they overlap. GDAL's warper does not promise that.
"""

import dataclasses
import functools

import numpy as np
import scipy
from affine import Affine
from jaxtyping import Float32

from wfjax.geo import fire
from wfjax.geo.grid import Grid, Points, Window
from wfjax.geo.layers import Kind

Pixels = Float32[np.ndarray, "height width"]

# Target over source pixel size from which values are averaged rather than interpolated.
_AVERAGE_FROM_RATIO = 1.25
# Finer sources are first averaged in whole blocks, down to about this many pixels a side.
_MAX_SAMPLES_PER_SIDE = 4
# The share of a pixel that must be backed by data. A raster's own corners just reach it.
_MIN_COVERAGE = 0.2499


@dataclasses.dataclass(frozen=True)
class Raster:
    """Values in physical units, NaN where missing."""

    values: Pixels
    grid: Grid


def resample(raster: Raster, target: Grid, kind: Kind = Kind.CONTINUOUS) -> Pixels:
    if kind is Kind.FIRE:
        return _resample_fire(raster, target)
    if kind is Kind.CLASSES:
        return _under_centres(raster, target)
    if kind is Kind.DIRECTION:
        angle = np.deg2rad(raster.values)
        east, north = (resample(Raster(f(angle), raster.grid), target) for f in (np.sin, np.cos))
        degrees = np.rad2deg(np.arctan2(east, north))
        return np.where(degrees < 0, degrees + 360, degrees)
    return _resample_continuous(raster, target)


def _resample_continuous(raster: Raster, target: Grid) -> Pixels:
    factor = int(target.pixel_size_m / raster.grid.pixel_size_m / _MAX_SAMPLES_PER_SIDE)
    values, known, grid = raster.values, ~np.isnan(raster.values), raster.grid
    complete = known.all()
    if not complete:
        values = np.where(known, values, np.float32(0))
    if factor > 1:
        (values, _), (known, grid) = (_block_mean(a, grid, factor) for a in (values, known))
    weights, coverage = _weights(grid, target)
    if factor > 1 or not complete:
        coverage = weights @ known.ravel().astype(np.float32)
    divisor = np.where(coverage >= _MIN_COVERAGE, coverage, np.float32("nan"))
    return (weights @ values.ravel() / divisor).reshape(target.shape)


def _under_centres(raster: Raster, target: Grid) -> Pixels:
    values = np.append(raster.values, np.float32("nan"))
    return values.take(_nearest(raster.grid, target)).reshape(target.shape)


def _resample_fire(raster: Raster, target: Grid) -> Pixels:
    """Takes the class under each pixel's centre, then adds any fire that the centres missed."""
    result = np.append(_under_centres(raster, target), np.float32("nan"))
    rows, cols = np.divmod(np.flatnonzero(raster.values == fire.FIRE), raster.grid.width)
    if rows.size:
        centres = raster.grid.coordinates(rows + 0.5, cols + 0.5, target.crs)
        result[_flat_index(*target.positions(*centres), target)] = fire.FIRE
    return result[:-1].reshape(target.shape)


@functools.lru_cache(maxsize=128)
def _nearest(source: Grid, target: Grid) -> np.ndarray:
    return _flat_index(*target.centres_on(source), source).ravel()


def _flat_index(rows: Points, cols: Points, grid: Grid) -> np.ndarray:
    """The flat index of the pixel under each point; one past the last for points outside."""
    inside = (rows >= 0) & (rows < grid.height) & (cols >= 0) & (cols < grid.width)
    index = np.floor(rows) * grid.width + np.floor(cols)
    return np.where(inside, index, grid.height * grid.width).astype(np.int32)


@functools.lru_cache(maxsize=32)
def _weights(source: Grid, target: Grid) -> tuple["scipy.sparse.sparray", np.ndarray]:
    """The [target pixel, source pixel] matrix, and its row sums, which are 1 inside the source.

    Bilinear interpolation is the overlap of source pixels with a source-sized square around the
    target's centre. Averaging is the overlap of each source pixel with target pixels.
    """
    ratio = target.pixel_size_m / source.pixel_size_m
    if ratio < _AVERAGE_FROM_RATIO:
        weights = _overlaps(*target.centres_on(source), 1.0, source)
    else:
        weights = _overlaps(*source.centres_on(target), 1 / ratio, target).T / np.float32(ratio**2)
    return weights, weights @ np.ones(weights.shape[1], np.float32)


def _overlaps(rows: Points, cols: Points, side: float, grid: Grid) -> scipy.sparse.csr_array:
    """The share of a square around each point that lies in each pixel. `side` is at most 1."""
    down, across = _spans(rows, side, grid.height), _spans(cols, side, grid.width)
    shares = np.empty((rows.size, 4), np.float32)
    pixels = np.empty((rows.size, 4), np.int32)
    for corner in range(4):
        (row, row_share), (col, col_share) = down[corner // 2], across[corner % 2]
        shares[:, corner] = row_share * col_share
        pixels[:, corner] = row * grid.width + col
    starts = np.arange(0, shares.size + 1, 4, dtype=np.int32)
    shape = (rows.size, grid.height * grid.width)
    return scipy.sparse.csr_array((shares.ravel(), pixels.ravel(), starts), shape=shape)


def _spans(centres: Points, side: float, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The two cells that an interval can touch, each with its share of the interval."""
    start = np.fmin(np.fmax(centres.ravel() - side / 2, -2), size)  # NaN lands outside too.
    edge = np.floor(start)
    share = np.minimum((edge + 1 - start).astype(np.float32) / np.float32(side), 1)
    first = edge.astype(np.int32)
    return [
        (cell.clip(0, size - 1), part * ((cell >= 0) & (cell < size)))
        for cell, part in ((first, share), (first + 1, 1 - share))
    ]


def _block_mean(values: np.ndarray, grid: Grid, factor: int) -> tuple[Pixels, Grid]:
    """Averages blocks that all windows of `grid` agree on, padding with zeros."""
    top, left = (index % factor for index in grid.origin_index)
    height, width = -(-(top + grid.height) // factor), -(-(left + grid.width) // factor)
    padded = np.zeros((height * factor, width * factor), np.float32)
    padded[Window(top, left, *grid.shape).slices] = values
    means = padded.reshape(height, factor, -1).mean(1).reshape(height, width, factor).mean(2)
    transform = grid.transform @ Affine.translation(-left, -top) @ Affine.scale(factor)
    return means, Grid(grid.crs, transform, height, width)
