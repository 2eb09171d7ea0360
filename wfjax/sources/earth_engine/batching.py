"""Covering the pixels that are not cached with as few requests as the service allows."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from wfjax.geo.grid import Grid, Window
from wfjax.geo.period import Date
from wfjax.sources.earth_engine.packing import Packing

# Pixels are fetched and cached in whole squares of this side. Windows here count in those chunks.
CHUNK_SIZE = 128

_MAX_REQUEST_BYTES = 48_000_000
_MAX_SIDE_CHUNKS = 32_000 // CHUNK_SIZE
# The service allows 1,024, but each band is a search of a collection.
_MAX_BANDS = 128
# The server reads many pixels for each one that it averages.
_MAX_AVERAGED_PIXELS = 4_200_000


@dataclasses.dataclass(frozen=True)
class Request:
    packing: Packing
    dates: tuple[Date | None, ...]
    chunks: Window

    @property
    def grid(self) -> Grid:
        whole = self.packing.grid
        row, col, height, width = (CHUNK_SIZE * each for each in self.chunks)
        return whole.crop(
            Window(row, col, min(height, whole.height - row), min(width, whole.width - col))
        )

    @property
    def size_bytes(self) -> int:
        return len(self.dates) * self.grid.height * self.grid.width * self.packing.dtype.itemsize

    def halves(self) -> list["Request"]:
        """Two requests for the same pixels; none if this is as small as they come."""
        if middle := len(self.dates) // 2:
            parts = self.dates[:middle], self.dates[middle:]
            return [dataclasses.replace(self, dates=dates) for dates in parts]
        height, width = self.chunks[2:]
        if height == width == 1:
            return []
        limits = (-(-height // 2), width) if height >= width else (height, -(-width // 2))
        return [dataclasses.replace(self, chunks=part) for part in _cut(self.chunks, *limits)]


def chunks_under(window: Window) -> Window:
    top, left = window.row // CHUNK_SIZE, window.col // CHUNK_SIZE
    bottom, right = (-(-each.stop // CHUNK_SIZE) for each in window.slices)
    return Window(top, left, bottom - top, right - left)


def plan_requests(
    packing: Packing, wanted: Window, cached: Mapping[Date | None, Iterable[Window]]
) -> list[Request]:
    """Requests for the `wanted` chunks of each date in `cached`, less those that it lists."""
    dates_by_gap = collections.defaultdict(list)
    for date, held in cached.items():
        for gap in _gaps(wanted, held):
            dates_by_gap[gap].append(date)

    # The service counts a byte of mask beside each value.
    pixels = _MAX_REQUEST_BYTES // (packing.dtype.itemsize + 1)
    capacity = (
        min(pixels, _MAX_AVERAGED_PIXELS) if packing.asset.average else pixels
    ) // CHUNK_SIZE**2
    requests = []
    for gap, dates in dates_by_gap.items():
        width = min(gap.width, _MAX_SIDE_CHUNKS, capacity)
        for part in _cut(gap, min(capacity // width, _MAX_SIDE_CHUNKS), width):
            bands = min(capacity // (part.height * part.width), _MAX_BANDS)
            requests += [
                Request(packing, tuple(dates[start : start + bands]), part)
                for start in range(0, len(dates), bands)
            ]
    return requests


def _cut(window: Window, height: int, width: int) -> Iterator[Window]:
    rows, cols = window.slices
    for row in range(rows.start, rows.stop, height):
        for col in range(cols.start, cols.stop, width):
            yield Window(row, col, min(height, rows.stop - row), min(width, cols.stop - col))


def _gaps(wanted: Window, held: Iterable[Window]) -> Sequence[Window]:
    """Rectangles that cover exactly what `held` leaves of `wanted`."""
    lacking = np.ones(wanted[2:], bool)
    for each in held:
        rows, cols = (
            slice(max(span.start - origin, 0), max(span.stop - origin, 0))
            for span, origin in zip(each.slices, wanted[:2], strict=True)
        )
        lacking[rows, cols] = False
    gaps = []
    while lacking.any():
        row, col = divmod(int(lacking.argmax()), wanted.width)
        width = _leading_run(lacking[row, col:])
        height = _leading_run(lacking[row:, col : col + width].all(axis=1))
        lacking[Window(row, col, height, width).slices] = False
        gaps.append(Window(wanted.row + row, wanted.col + col, height, width))
    return gaps


def _leading_run(flags: np.ndarray | np.bool_) -> int:
    return flags.size if flags.all() else int(flags.argmin())
