import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics

from wfjax.tasks.binary_scores import histogram, summarize
from wfjax.training.steps import total


def counted(logits, labels, valid=None):
    valid = np.ones_like(labels) if valid is None else valid
    parts = zip(*(np.array_split(each, 2) for each in (logits, labels, valid)), strict=True)
    return total({"histogram": histogram(*part)} for part in parts)["histogram"]


def sample(seed, size, prevalence, centre, spread):
    random = np.random.default_rng(seed)
    labels = random.random(size) < prevalence
    return (centre + spread * (random.normal(size=size) + 3 * labels)).astype("f"), labels


@pytest.mark.parametrize(("centre", "spread"), [(-11, 2.5), (-9, 0.5), (-3, 1)])
def test_ranking_scores_equal_scikit_learns_at_a_prevalence_of_one_in_ten_thousand(centre, spread):
    logits, labels = sample(0, 2_000_000, 1e-4, centre, spread)
    scores = summarize(*[counted(logits, labels)] * 2)
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(labels, logits), abs=1e-3)
    expected = metrics.average_precision_score(labels, logits)
    assert scores["average_precision"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_threshold_scores_equal_scikit_learns_on_the_valid_pixels(seed):
    logits, labels = sample(seed, 4000, 0.05, -3, 1)
    valid = np.random.default_rng(seed).random(4000) < 0.7
    tuning = sample(seed + 100, 4000, 0.05, -3, 1)
    scores = summarize(counted(logits, labels, valid), counted(*tuning))
    logits, labels = logits[valid].astype(float), labels[valid]

    assert (scores["pixels"], scores["prevalence"]) == (valid.sum(), pytest.approx(labels.mean()))
    for found, threshold in ((scores, 0.5), (scores["tuned"], scores["tuned"]["threshold"])):
        predicted = expit(logits) >= threshold
        assert found["precision"] == pytest.approx(metrics.precision_score(labels, predicted))
        assert found["recall"] == pytest.approx(metrics.recall_score(labels, predicted))
        assert found["f1"] == pytest.approx(metrics.f1_score(labels, predicted))
        assert found["iou"] == pytest.approx(metrics.jaccard_score(labels, predicted))
        assert found["mean_iou"] == pytest.approx(
            metrics.jaccard_score(labels, predicted, average="macro")
        )
    precision, recall, _ = metrics.precision_recall_curve(tuning[1], tuning[0])
    reached = metrics.f1_score(tuning[1], expit(tuning[0]) >= scores["tuned"]["threshold"])
    assert reached == pytest.approx(
        np.max(2 * precision * recall / (precision + recall + 1e-12)), abs=3e-3
    )


def test_ties_count_as_in_scikit_learn():
    logits, labels = sample(0, 4000, 0.1, -1, 0.5)
    logits = np.sign(logits) * 8
    scores = summarize(*[counted(logits, labels)] * 2)
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(labels, logits))
    assert scores["average_precision"] == pytest.approx(
        metrics.average_precision_score(labels, logits)
    )


def test_undefined_scores_are_none():
    scores = summarize(*[counted(np.full(4, -1, "f"), np.zeros(4, bool))] * 2)
    assert [scores[key] for key in ("roc_auc", "average_precision", "precision", "recall")] == [
        None
    ] * 4
    assert scores["prevalence"] == 0


def test_totals_are_exact_beyond_32_bits():
    assert total({"n": np.int32(2**31 - 1)} for _ in range(5))["n"] == 5 * (2**31 - 1)
