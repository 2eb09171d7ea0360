"""The confusion matrix and images of a driver or land cover run."""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.special import softmax

from wfjax.reports import plots
from wfjax.reports.page import Picture
from wfjax.reports.witness import Case

_COLUMNS = 6
_TITLE_LETTERS = 16


def confusion(matrix: Sequence[Sequence[int]], classes: Sequence[str], split: str) -> Picture:
    counts, names = np.array(matrix), [textwrap.fill(name, 14) for name in classes]
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    figure, (axes,) = plots.charts(1, min(1.4 + 0.45 * len(classes), 8))
    axes.imshow(shares, "Blues", vmin=0, vmax=1, aspect=0.55)
    for (row, col), count in np.ndenumerate(counts):
        colour = "white" if shares[row, col] > 0.6 else "black"
        axes.text(col, row, f"{count:,}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(names)), names)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="predicted", ylabel="true", frame_on=False)
    return Picture.of(figure, f"Counts on the {split} split, shaded by their share of the row.")


def driver_gallery(cases: Sequence[Case], classes: Sequence[str], caption: str) -> Picture:
    figure, grid = _sheet(classes, ["image and region", "each pixel's driver"], title_inches=0.35)
    for (above, below), case in zip(grid.T, cases, strict=False):
        image, region = _stretched(case.example["image"]), case.example["region"] > 0
        above.imshow(image)
        above.contour(
            np.pad(region, 1),
            [0.5],
            colors="white",
            linewidths=0.8,
            origin="lower",
            extent=(-1.5, len(region) + 0.5, -1.5, len(region) + 0.5),
        )
        above.set(xlim=(-0.5, len(region) - 0.5), ylim=(len(region) - 0.5, -0.5))
        below.imshow(image.mean(-1), "gray", vmin=0, vmax=1)
        below.imshow(_coloured(case.outputs.pixels.argmax(-1), np.where(region, 0.9, 0.25)))
        probabilities = softmax(case.outputs.region)
        true, predicted = (
            _short(classes[each]) for each in (case.example["label"], probabilities.argmax())
        )
        above.set_title(f"is {true}\n{probabilities.max():.0%} {predicted}", size=7)
    return Picture.of(figure, caption)


def land_cover_gallery(cases: Sequence[Case], classes: Sequence[str], caption: str) -> Picture:
    figure, grid = _sheet(classes, ["image", "map", "prediction"], title_inches=0.05)
    for (above, middle, below), case in zip(grid.T, cases, strict=False):
        labels = (case.example["label"][..., None] == np.array(classes, int)).argmax(-1)
        above.imshow(_stretched(case.example["image"]))
        middle.imshow(_coloured(labels, case.weights > 0))
        below.imshow(_coloured(case.outputs.argmax(-1), 1))
    return Picture.of(figure, caption)


def _sheet(classes: Sequence[str], rows: Sequence[str], title_inches: float) -> tuple[Figure, Any]:
    legend_inches = 0.1 + 0.18 * -(-len(classes) // 4)
    height = 0.96 * plots.WIDTH_INCHES / _COLUMNS * len(rows) + title_inches + legend_inches
    figure = Figure(figsize=(plots.WIDTH_INCHES, height))
    margins = {
        "left": 0.03,
        "right": 1,
        "bottom": legend_inches / height,
        "top": 1 - title_inches / height,
    }
    grid = figure.subplots(
        len(rows),
        _COLUMNS,
        subplot_kw={"xticks": [], "yticks": [], "frame_on": False},
        gridspec_kw=margins | {"wspace": 0.04, "hspace": 0.04},
    )
    for axes, name in zip(grid[:, 0], rows, strict=True):
        axes.set_ylabel(name)
    swatches = [Patch(color=colour) for colour in _coloured(np.arange(len(classes)), 1)]
    figure.legend(swatches, classes, loc="lower center", ncols=4, borderaxespad=0)
    return figure, grid


def _short(name: str) -> str:
    return name if len(name) <= _TITLE_LETTERS else f"{name[: _TITLE_LETTERS - 1]}…"


def _coloured(classes: np.ndarray, opacity: Any) -> np.ndarray:
    colours: np.ndarray = matplotlib.colormaps["tab10"](classes % 10)
    colours[..., 3] = opacity
    return colours


def _stretched(image: np.ndarray) -> np.ndarray:
    """Forest is very dark."""
    low, high = np.percentile(image, (1, 99))
    return ((image - low) / max(high - low, 1)).clip(0, 1)
