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

# Row 0 counts negatives and row 1 positives.
Histogram = Int[np.ndarray, "2 bins"]


def histogram(
    logits: Float[Array, "*pixels"], positive: Bool[Array, "*pixels"], valid: Bool[Array, "*pixels"]
) -> Int[Array, "2 bins"]:
    bins = (jnp.floor(logits * _BINS_PER_LOGIT) + _EVEN_ODDS_BIN).clip(0, _BINS - 1)
    cells = bins.astype(jnp.int32) + _BINS * positive
    return jnp.zeros(2 * _BINS, jnp.int32).at[cells].add(valid.astype(jnp.int32)).reshape(2, -1)


def summarize(counts: Histogram, validation: Histogram) -> dict[str, Any]:
    """Scores at a probability of 0.5, and under `tuned` at the best F1 on `validation`."""
    false, true = _at_or_above(counts)
    negatives, positives = false[0], true[0]
    # Pairs within a bin are ties, which count half for ROC AUC, as in scikit-learn.
    ordered_pairs = counts[0] @ (true - counts[1] / 2)
    precision = true / np.maximum(true + false, 1)
    tuned = _best_f1_bin(validation)
    return {
        "roc_auc": _ratio(ordered_pairs, positives * negatives),
        "average_precision": _ratio(counts[1] @ precision, positives),
        **_at_threshold(false, true, _EVEN_ODDS_BIN),
        "prevalence": _ratio(positives, positives + negatives),
        "pixels": int(positives + negatives),
        "tuned": {
            "threshold": float(expit((tuned - _EVEN_ODDS_BIN) / _BINS_PER_LOGIT)),
            **_at_threshold(false, true, tuned),
        },
    }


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
