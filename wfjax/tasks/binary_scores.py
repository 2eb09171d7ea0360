"""Scores for rare binary events, from histograms of logits.

Histograms add up exactly across batches and hosts. Their bins are even in logit space, where they
stay fine however small the probabilities are.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int
from scipy.special import expit

_BINS_PER_LOGIT = 1024
_MAX_LOGIT = 32
_EVEN_ODDS_BIN = _MAX_LOGIT * _BINS_PER_LOGIT
_BINS = 2 * _EVEN_ODDS_BIN
BIN_LOGITS = (np.arange(_BINS) + 0.5 - _EVEN_ODDS_BIN) / _BINS_PER_LOGIT

# Row 0 counts negatives and row 1 positives.
Histogram = Int[np.ndarray, "2 bins"]


def histogram(
    logits: Float[Array, "*pixels"], positive: Bool[Array, "*pixels"], valid: Bool[Array, "*pixels"]
) -> Int[Array, "2 bins"]:
    cells = _bins(logits) + _BINS * positive
    return jnp.zeros(2 * _BINS, jnp.int32).at[cells].add(valid.astype(jnp.int32)).reshape(2, -1)


def host_histogram(logits: np.ndarray, positive: np.ndarray) -> Histogram:
    """`histogram` for NumPy arrays of valid pixels, which may be of any length."""
    return np.bincount(_bins(logits) + _BINS * positive, minlength=2 * _BINS).reshape(2, -1)


def rescaled(counts: Histogram, slope: float, intercept: float) -> Histogram:
    """The histogram of `slope * logit + intercept`."""
    bins = _bins(slope * BIN_LOGITS + intercept)
    return np.stack([np.bincount(bins, row, _BINS) for row in counts])


def summarize(counts: Histogram, validation: Histogram) -> dict[str, Any]:
    """Scores at a probability of 0.5, and under `tuned` at the best F1 on `validation`."""
    negatives, positives = counts.sum(axis=1)
    false, true = _at_or_above(counts)
    tuned = _at_threshold(false, true, _best_f1_bin(validation))
    return scores(counts) | {
        "prevalence": _ratio(positives, positives + negatives),
        "pixels": int(positives + negatives),
        "tuned": {"threshold": best_threshold(validation)} | tuned,
    }


def scores(counts: Histogram, logits: np.ndarray = BIN_LOGITS) -> dict[str, float | None]:
    """`counts` may leave out empty bins, if `logits` does too."""
    false, true = _at_or_above(np.pad(counts, ((0, 0), (0, 1))))
    negatives, positives = false[0], true[0]
    # Pairs within a bin are ties, which count half for ROC AUC, as in scikit-learn.
    ordered_pairs = counts[0] @ (true[:-1] - counts[1] / 2)
    precision = true / np.maximum(true + false, 1)
    return {
        "roc_auc": _ratio(ordered_pairs, positives * negatives),
        "average_precision": _ratio(counts[1] @ precision[:-1], positives),
        **_at_threshold(false, true, int(np.searchsorted(logits, 0))),
    }


def best_threshold(counts: Histogram) -> float:
    return float(expit((_best_f1_bin(counts) - _EVEN_ODDS_BIN) / _BINS_PER_LOGIT))


def curves(counts: Histogram) -> dict[str, np.ndarray]:
    """Precision and both rates, from the highest threshold to the lowest."""
    false, true = _at_or_above(counts[:, counts.any(axis=0)])[:, ::-1]
    return {
        "precision": true / (true + false),
        "recall": true / true.max(initial=1),
        "false_alarms": false / false.max(initial=1),
    }


def reliability(counts: Histogram) -> dict[str, list[float]]:
    """Pixels, and the fire that was expected and observed in them, by whole logits."""
    pixels = counts.sum(axis=0)
    columns = {"pixels": pixels, "expected": pixels * expit(BIN_LOGITS), "observed": counts[1]}
    sums = {name: each.reshape(-1, _BINS_PER_LOGIT).sum(axis=1) for name, each in columns.items()}
    return {name: each[sums["pixels"] > 0].tolist() for name, each in sums.items()}


def _bins(logits: Any) -> Any:
    """For NumPy and JAX alike."""
    xp = logits.__array_namespace__()
    return (xp.floor(logits * _BINS_PER_LOGIT) + _EVEN_ODDS_BIN).clip(0, _BINS - 1).astype("int32")


def _at_or_above(counts: Histogram) -> Float[np.ndarray, "2 bins"]:
    """False and true positives with each bin's lower edge as the threshold."""
    return counts[:, ::-1].cumsum(axis=1)[:, ::-1].astype(np.float64)


def _best_f1_bin(counts: Histogram) -> int:
    false, true = _at_or_above(counts)
    if not true[0]:
        return _EVEN_ODDS_BIN
    f1 = 2 * true / (true + false + true[0])
    # Thresholds across a run of empty bins tie. Its middle is the safest on new data.
    best = np.flatnonzero(f1 == f1.max())
    return int(best[len(best) // 2])


def _at_threshold(false: np.ndarray, true: np.ndarray, bin_index: int) -> dict[str, float | None]:
    hits, false_alarms = true[bin_index], false[bin_index]
    misses, rejections = true[0] - hits, false[0] - false_alarms
    errors = false_alarms + misses
    fire_iou, no_fire_iou = _ratio(hits, hits + errors), _ratio(rejections, rejections + errors)
    return {
        "precision": _ratio(hits, hits + false_alarms),
        "recall": _ratio(hits, hits + misses),
        "f1": _ratio(2 * hits, 2 * hits + errors),
        "iou": fire_iou,
        "mean_iou": None
        if fire_iou is None or no_fire_iou is None
        else (fire_iou + no_fire_iou) / 2,
    }


def _ratio(numerator: float, denominator: float) -> float | None:
    return float(numerator / denominator) if denominator else None
