"""From a network's logits to the true chance of fire (Platt 1999)."""

import dataclasses
from typing import Any, Literal

import numpy as np
import scipy.optimize
from scipy.special import expit, log_expit

from wfjax.tasks import binary_scores
from wfjax.tasks.binary_scores import BIN_LOGITS, Histogram

# Always positive, so that calibration never changes which place is the riskier.
_SLOPES = (0.1, 5.0)
_INTERCEPTS = (-250.0, 250.0)
_BINS_JOINED = 32


@dataclasses.dataclass(frozen=True)
class Calibration:
    """The probability is `sigmoid(slope * logit + intercept)`.

    Attributes:
        threshold: The probability with the best F1 on the pixels that were fitted.
        fitted_on: Whole `maps`; `reweighted tiles`, which stand in for them when the source is not
            at hand; or `tiles`, for a dataset that has only places near a fire.
        map_scores: Each split's scores on whole maps.
    """

    slope: float
    intercept: float
    threshold: float
    fitted_on: Literal["maps", "reweighted tiles", "tiles"]
    map_scores: dict[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def fit(cls, counts: Histogram, fitted_on: Any) -> Calibration:
        """Maximum likelihood, so the fire pixels that it expects are those that there are."""
        slope, intercept = _fit(counts) if counts.any(axis=1).all() else (1.0, 0.0)
        threshold = binary_scores.best_threshold(binary_scores.rescaled(counts, slope, intercept))
        return cls(slope, intercept, threshold, fitted_on)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return expit(self.slope * logits + self.intercept)

    def applied_to(self, counts: Histogram) -> Histogram:
        return binary_scores.rescaled(counts, self.slope, self.intercept)


def at_prevalence(counts: Histogram, fire_pixels: int, labelled_pixels: int) -> Histogram:
    """Weights the pixels without fire, of which tiles hold few, up to their true share."""
    true_odds = max(fire_pixels, 1) / max(labelled_pixels - fire_pixels, 1)
    negatives, positives = np.maximum(counts.sum(axis=1), 1)
    return counts * np.array([[positives / negatives / true_odds], [1]])


def _fit(counts: Histogram) -> tuple[float, float]:
    # Coarser bins find the slope as well, and much sooner.
    coarse = counts.reshape(2, -1, _BINS_JOINED).sum(axis=2)
    logits = BIN_LOGITS.reshape(-1, _BINS_JOINED).mean(axis=1)

    def surprise(slope: float) -> float:
        scaled = slope * logits + _intercept(coarse, slope * logits)
        return -(coarse[1] @ log_expit(scaled) + coarse[0] @ log_expit(-scaled))

    slope = float(scipy.optimize.minimize_scalar(surprise, bounds=_SLOPES, method="bounded").x)
    return slope, _intercept(counts, slope * BIN_LOGITS)


def _intercept(counts: Histogram, logits: np.ndarray) -> float:
    pixels, fire = counts.sum(axis=0), counts[1].sum()
    return float(
        scipy.optimize.brentq(lambda b: (pixels * expit(logits + b)).sum() - fire, *_INTERCEPTS)
    )
