"""Scores for several classes, from a confusion matrix whose rows are the truth."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
import scipy.stats
from jaxtyping import Array, Bool, Int


def confusion(
    labels: Int[Array, "*items"],
    predicted: Int[Array, "*items"],
    valid: Bool[Array, "*items"],
    classes: int,
) -> Int[Array, "classes classes"]:
    cells = jnp.zeros((classes, classes), jnp.int32)
    return cells.at[labels, predicted].add(valid.astype(jnp.int32))


def summarize(matrix: Int[np.ndarray, "classes classes"], names: Sequence[str]) -> dict[str, Any]:
    """As in scikit-learn, macro F1 is over the classes that occur or are predicted."""

    def ratio(numerator: int, denominator: int) -> float | None:
        return float(numerator / denominator) if denominator else None

    per_class = {
        name: {
            "precision": ratio(hits, predicted),
            "recall": ratio(hits, support),
            "f1": ratio(2 * hits, support + predicted),
            "support": int(support),
        }
        for name, hits, support, predicted in zip(
            names, matrix.diagonal(), matrix.sum(1), matrix.sum(0), strict=True
        )
    }
    f1s = [each["f1"] for each in per_class.values() if each["f1"] is not None]
    return {
        "accuracy": ratio(matrix.trace(), matrix.sum()),
        "macro_f1": float(np.mean(f1s)) if f1s else None,
        "per_class": per_class,
        "confusion": matrix.tolist(),
    }


def summarize_events(
    matrix: np.ndarray, recent: np.ndarray, names: Sequence[str]
) -> dict[str, Any]:
    """Adds Wilson's 95% interval, which needs independent items, and scores for recent events."""
    test = scipy.stats.binomtest(int(matrix.trace()), int(matrix.sum()))
    return summarize(matrix, names) | {
        "accuracy_interval": [float(end) for end in test.proportion_ci(method="wilson")],
        "events": int(matrix.sum()),
        "from_2012": summarize(recent, names),
    }
