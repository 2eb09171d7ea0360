"""The plots that every kind of report has, and the style of all."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from wfjax.reports.page import Picture

WIDTH_INCHES = 8
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    # A class may have dollars in its name.
    "text.parse_math": False,
    "axes.formatter.use_mathtext": False,
}
_MAX_POINTS = 2000


def styled() -> Any:
    return matplotlib.rc_context(_STYLE)


def charts(count: int, height_inches: float = 2.6) -> tuple[Figure, Any]:
    figure = Figure(figsize=(WIDTH_INCHES, height_inches), layout="constrained")
    return figure, figure.subplots(1, count, squeeze=False)[0]


def thinned(*columns: np.ndarray) -> list[np.ndarray]:
    """Keeps the start of a curve whole, which is where rare events show."""
    kept = np.unique(np.geomspace(1, max(len(columns[0]), 1), _MAX_POINTS).round().astype(int)) - 1
    return [column[kept] if len(column) > _MAX_POINTS else column for column in columns]


def learning_curves(
    rows: Sequence[Mapping[str, Any]], score: str, label: str, best: int
) -> Picture:
    figure, (losses, scores) = charts(2)

    def series(key: str) -> np.ndarray:
        return np.reshape([(r["step"], r[key]) for r in rows if r.get(key) is not None], (-1, 2)).T

    losses.plot(*series("loss"), linewidth=0.8, color="C7", label="one training batch")
    losses.plot(*series("validation/loss"), ".-", color="C0", label="validation")
    losses.set(xlabel="step", ylabel="loss")
    losses.legend()
    scores.plot(*series(f"validation/{score}"), ".-", color="C0")
    scores.axvline(best, color="C3", linestyle=":")
    scores.set(xlabel="step", ylabel=f"validation {label}", xlim=losses.get_xlim())
    for axes in (losses, scores):
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return Picture.of(figure, "The dotted line marks the checkpoint that is scored and saved.")


def importance(found: Mapping[str, Any], split: str) -> Picture:
    rises = found["loss_rise"]
    figure, (axes,) = charts(1, 0.7 + 0.2 * len(rises))
    axes.barh(range(len(rises)), list(rises.values()), tick_label=list(rises))
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel("rise in loss")
    return Picture.of(
        figure,
        f"Each input in turn is swapped between {found['examples']} {split} examples. Inputs that "
        "carry the same information cover for each other, and so look less important.",
    )
