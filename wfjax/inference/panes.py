"""Cutting an area into overlapping windows of one shape, whose results join without a seam."""

import itertools
from typing import NamedTuple

from wfjax.geo.grid import Window


class Pane(NamedTuple):
    """Windows of the canvas, each within the one before.

    Attributes:
        read: The network's input. It may pass the canvas's last row and column, up to the stride.
        decoded: The network's output.
        kept: This pane's own share of the area.
    """

    read: Window
    decoded: Window
    kept: Window


def panes(canvas: tuple[int, int], area: Window, size: int, stride: int, halo: int) -> list[Pane]:
    """Every pixel of `area` gets what the network would give it on the whole canvas at once.

    So windows start on multiples of the stride, and are moved inwards at the canvas's edges, where
    the network must see its own padding.
    """
    rows = _spans(canvas[0], area.row, area.height, size, stride, halo)
    cols = _spans(canvas[1], area.col, area.width, size, stride, halo)
    return [
        Pane(*(Window(r.start, c.start, len(r), len(c)) for r, c in zip(down, across, strict=True)))
        for down, across in itertools.product(rows, cols)
    ]


def _spans(
    canvas: int, first: int, length: int, size: int, stride: int, halo: int
) -> list[tuple[range, range, range]]:
    def rounded_up(pixels: float) -> int:
        return int(-(-pixels // stride)) * stride

    canvas, start, stop = rounded_up(canvas), first // stride * stride, first + length
    # Equal shares, so that the last window is not mostly wasted.
    step = rounded_up((stop - start) / -(-(stop - start) // rounded_up(size)))
    seen = min(step + 2 * halo, canvas)
    spans = []
    for own in range(start, stop, step):
        decoded = min(own, canvas - step)
        read = min(max(decoded - halo, 0), canvas - seen)
        kept = range(max(own, first), min(own + step, stop))
        spans.append((range(read, read + seen), range(decoded, decoded + step), kept))
    return spans
