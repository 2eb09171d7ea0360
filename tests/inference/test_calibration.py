import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from wfjax.inference.calibration import Calibration, at_prevalence
from wfjax.tasks.binary_scores import host_histogram


def pixels(seed, slope=0.7, intercept=-3):
    random = np.random.default_rng(seed)
    logits = random.normal(-3, 2, 200_000)
    return logits, random.random(len(logits)) < expit(slope * logits + intercept)


@pytest.mark.parametrize("seed", range(3))
def test_the_fit_is_scikit_learns_and_expects_the_fire_that_there_is(seed):
    logits, fire = pixels(seed)
    fitted = Calibration.fit(host_histogram(logits, fire), "maps")
    theirs = LogisticRegression(tol=1e-9).fit(logits[:, None], fire)
    assert (fitted.slope, fitted.intercept) == pytest.approx(
        (theirs.coef_.item(), theirs.intercept_.item()), abs=5e-3
    )
    assert fitted.probabilities(logits).sum() == pytest.approx(fire.sum(), rel=1e-3)


def test_reweighting_undoes_the_sampling_of_pixels_without_fire():
    logits, fire = pixels(0)
    kept = fire | (np.arange(len(fire)) % 10 == 0)
    counts = at_prevalence(host_histogram(logits[kept], fire[kept]), fire.sum(), len(fire))
    assert Calibration.fit(counts, "tiles").probabilities(logits).sum() == pytest.approx(
        fire.sum(), rel=0.05
    )


def test_a_model_that_is_worse_than_chance_keeps_its_order_and_no_fire_changes_nothing():
    assert Calibration.fit(host_histogram(*pixels(0, slope=-0.5)), "maps").slope > 0
    fitted = Calibration.fit(host_histogram(np.zeros(5), np.zeros(5, bool)), "maps")
    assert (fitted.slope, fitted.intercept) == (1, 0)
