"""A wildfire run's curves and tiles."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter
from scipy.special import expit

from wfjax.geo import fire
from wfjax.reports import plots
from wfjax.reports.page import Picture
from wfjax.reports.witness import Case
from wfjax.tasks import binary_scores
from wfjax.tasks.binary_scores import Histogram

_MISSING = "#d5dde3"
_LABEL_COLOURS = ListedColormap([_MISSING, "#1d2329", "#ff7b1c"])
_SHOWN_CHANNELS = 4
# A bin with less fire than this, observed and expected, is only noise.
_MIN_RELIABILITY_PIXELS = 5


def curves(histograms: Mapping[str, Histogram], whole_maps: Any, split: str) -> Picture:
    """`histograms` has the model's first, and then the baselines'."""
    figure, (precision, roc, reliability) = plots.charts(3, 2.8)
    for name, counts in histograms.items():
        found = binary_scores.curves(counts)
        recall, exact, alarms = plots.thinned(
            found["recall"], found["precision"], found["false_alarms"]
        )
        width = 1.6 if name == "model" else 0.9
        precision.step(np.r_[0, recall], np.r_[exact[:1], exact], linewidth=width, where="pre")
        roc.plot(np.r_[0, alarms], np.r_[0, recall], linewidth=width, label=name.replace("_", " "))
    precision.set(title="Precision and recall", xlabel="recall", ylabel="precision", xlim=(0, 1))
    precision.set_ylim(bottom=0)
    roc.plot((0, 1), (0, 1), ":", color="C7")
    roc.set(title="ROC", xlabel="false alarm rate", ylabel="recall", xlim=(0, 1), ylim=(0, 1.01))
    roc.legend(loc="lower right", fontsize=7)

    shown = {"tiles, uncalibrated": binary_scores.reliability(histograms["model"])}
    shown |= {"whole maps, calibrated": whole_maps["reliability"]} if whole_maps else {}
    lowest = 0.1
    for (name, bins), colour in zip(shown.items(), ("C0", "C3"), strict=False):
        pixels, expected, observed = (
            np.array(bins[key]) for key in ("pixels", "expected", "observed")
        )
        kept = (np.maximum(expected, observed) >= _MIN_RELIABILITY_PIXELS) & (observed > 0)
        rates = np.stack([expected, observed])[:, kept] / pixels[kept]
        reliability.plot(*rates, ".-", color=colour, label=name)
        lowest = rates.min(initial=lowest)
    ends = (lowest / 2, 1)
    reliability.plot(ends, ends, ":", color="C7")
    reliability.set(xscale="log", yscale="log", xlim=ends, ylim=ends, title="Reliability")
    reliability.set(xlabel="predicted probability", ylabel="share that burnt")
    for axis in (reliability.xaxis, reliability.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_locator(NullLocator())
    reliability.legend(loc="upper left", fontsize=7)
    return Picture.of(
        figure, f"On the {split} split. Probabilities on the dotted diagonal mean what they say."
    )


def gallery(cases: Sequence[Case], channels: Sequence[str], caption: str) -> Picture:
    """A row for each tile: some inputs on their last day, the label, and the prediction."""
    channels = channels[:_SHOWN_CHANNELS]
    predicted = [np.where(case.weights > 0, expit(case.outputs), np.nan) for case in cases]
    highest = np.fmax.reduce(predicted, axis=None, initial=1e-9)
    heat, plain = (
        matplotlib.colormaps[name].with_extremes(bad=_MISSING) for name in ("inferno", "viridis")
    )
    side = plots.WIDTH_INCHES / (_SHOWN_CHANNELS + 2.6)
    figure = Figure(figsize=(plots.WIDTH_INCHES, side * len(cases) + 0.3))
    margins = {"left": 0.03, "right": 0.9, "bottom": 0.01, "top": 1 - 0.25 / figure.get_figheight()}
    grid = figure.subplots(
        len(cases),
        len(channels) + 2,
        squeeze=False,
        subplot_kw={"xticks": [], "yticks": [], "frame_on": False},
        gridspec_kw=margins | {"wspace": 0.05, "hspace": 0.05},
    )
    for row, case, probabilities in zip(grid, cases, predicted, strict=True):
        for axes, name in zip(row, channels, strict=False):
            values = case.example["inputs"][name].astype(np.float32)
            axes.imshow(values[-1] if values.ndim == 3 else values, plain, interpolation="nearest")
        label = np.where(case.weights > 0, case.example["label"], fire.UNCERTAIN)
        row[-2].imshow(
            label, _LABEL_COLOURS, vmin=fire.UNCERTAIN, vmax=fire.FIRE, interpolation="nearest"
        )
        image = row[-1].imshow(
            probabilities, heat, PowerNorm(0.5, 0, highest), interpolation="nearest"
        )
        if date := str(case.example.get("date", "")):
            row[0].set_ylabel(f"{date[:4]}-{date[4:6]}-{date[6:]}")
    for axes, title in zip(grid[0], [*channels, "fire", "prediction"], strict=True):
        axes.set_title(title.replace("_", " "))
    figure.colorbar(image, figure.add_axes((0.915, 0.1, 0.012, 0.75)))
    return Picture.of(figure, caption)
