import dataclasses

import jax
import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from wfjax.geo.channels import Channel
from wfjax.models.forestnet import DriverLogits
from wfjax.settings.forest import DriverTaskSettings
from wfjax.tasks import class_scores, driver_baselines, losses
from wfjax.tasks.drivers import DriverTask

BANDS = tuple(Channel(name, "", 20, 10) for name in ("red", "green", "blue"))
PLAIN = DriverTaskSettings(
    loss="cross_entropy", flips=False, salt_and_pepper=0, cloud=0, haze=0, fog=0
)


def task(**settings):
    return DriverTask(
        BANDS,
        (Channel("peat", "", 0.5, 0.25),),
        {"a": 30, "b": 10},
        dataclasses.replace(PLAIN, **settings),
    )


def batch(count=3, size=4):
    region = np.zeros((count, size, size), np.int8)
    region[0, :2], region[1, 0, 0] = 1, 1
    return {
        "image": np.full((count, size, size, 3), 30, np.uint8),
        "region": region,
        "predictors": np.resize([[1], [np.nan]], (count, 1)),
        "label": np.arange(count) % 2,
        "year": 2011 + np.arange(count),
        "weight": np.ones(count, "f"),
    }


@pytest.mark.parametrize("name", ["cross_entropy", "focal", "dice", "focal_dice"])
def test_losses_equal_their_formulas(name):
    random = np.random.default_rng(0)
    logits, labels, inside = (
        random.normal(size=(200, 3)),
        random.integers(0, 3, 200),
        random.random(200) < 0.5,
    )
    p, r = softmax(logits[inside], axis=1), np.eye(3)[labels[inside]]
    true = (p * r).sum(axis=1)
    w = 1 / r.sum(axis=0) ** 2
    dice, focal = (
        1 - 2 * (w @ (r * p).sum(axis=0)) / (w @ (r + p).sum(axis=0)),
        np.mean(-((1 - true) ** 2) * np.log(true)),
    )
    expected = {
        "cross_entropy": metrics.log_loss(labels[inside], p),
        "focal": focal,
        "dice": dice,
        "focal_dice": 0.7 * focal + 0.3 * dice,
    }
    settings = DriverTaskSettings(loss=name, dice_share=0.3)
    assert losses.segmentation_loss(logits, labels, inside.astype("f"), settings) == pytest.approx(
        expected[name], rel=1e-5
    )


@pytest.mark.parametrize("weights", [np.zeros(4, "f"), np.ones(4, "f")])
def test_losses_and_gradients_are_finite_with_no_pixels_absent_classes_or_certainty(weights):
    settings = DriverTaskSettings(focal_gamma=0.5)
    logits = np.tile(np.float32([100, 0, 0]), (4, 1))
    loss, gradient = jax.value_and_grad(losses.segmentation_loss)(
        logits, np.zeros(4, int), weights, settings
    )
    assert loss == pytest.approx(0, abs=1e-6) and np.isfinite(gradient).all()


def test_events_count_equally_or_by_class_and_a_lost_region_not_at_all():
    pixels = np.where(batch()["region"][..., None], np.log([0.8, 0.2]), [50.0, -50.0]).astype("f")
    outputs = DriverLogits(pixels, np.tile(np.log([0.6, 0.4]), (3, 1)))
    each = -np.log([0.8, 0.2]) - 0.5 * np.log([0.6, 0.4])
    for balance, weights in ((0, [1, 1]), (1, [1, 3])):
        own = task(region_loss_weight=0.5, class_balance=balance)
        total, weight = own.loss(outputs, own.prepare(batch()))
        assert total / weight == pytest.approx(np.average(each, weights=weights), rel=1e-5)
    counts = own.count(outputs, own.prepare(batch()))
    assert (counts["all"].tolist(), counts["recent"].tolist()) == (
        [[1, 0], [1, 0]],
        [[0, 0], [1, 0]],
    )


def test_inputs_are_standardised_and_missing_predictors_neutral():
    inputs = task().prepare(batch()).inputs
    assert (inputs.image == 1).all() and inputs.predictors[:2, 0].tolist() == [2, 0]


@pytest.mark.parametrize("effect", ["salt_and_pepper", "cloud", "haze", "fog"])
def test_each_effect_touches_its_share_of_examples_and_no_region(effect):
    given = batch(200, 32)
    inputs = jax.jit(task(**{effect: 0.3}).prepare)(given, jax.random.key(0)).inputs
    assert np.mean((inputs.image != 1).any(axis=(1, 2, 3))) == pytest.approx(0.3, abs=0.1)
    assert inputs.image.mean() > 1 and (inputs.region == given["region"]).all()


def test_flips_move_the_region_with_the_image():
    given = batch(32)
    given["region"][:, 0, 1] = 1
    given["image"] = np.repeat(given["region"][..., None] * np.uint8(99), 3, axis=-1)
    inputs = task(flips=True).prepare(given, jax.random.key(0)).inputs
    assert ((inputs.image[..., 1] > 0) == inputs.region).all() and (
        inputs.region != given["region"]
    ).any()


@pytest.mark.parametrize("seed", range(8))
def test_scores_equal_scikit_learns(seed):
    truth, predicted = np.random.default_rng(seed).integers(0, 4, (2, 6 + 10 * seed))
    matrix = np.asarray(class_scores.confusion(truth, predicted, truth >= 0, 5))
    scores = class_scores.summarize(matrix, "abcde")
    assert (
        scores["confusion"] == metrics.confusion_matrix(truth, predicted, labels=range(5)).tolist()
    )
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    expected = metrics.precision_recall_fscore_support(
        truth, predicted, labels=range(5), average=None, zero_division=np.nan
    )
    found = np.array(
        [[each["precision"], each["recall"]] for each in scores["per_class"].values()], float
    )
    np.testing.assert_allclose(found.T, expected[:2])


def test_cross_validation_keeps_an_events_pixels_together():
    # An event's pixels are identical and its label noisy: only a leak would favour 1 neighbour.
    random = np.random.default_rng(0)
    features, truth = random.normal(size=(300, 1)), random.random(300) < 0.25
    rows = driver_baselines.Rows(
        features.repeat(4, 0),
        ((features[:, 0] > 0) ^ truth).astype(int).repeat(4),
        np.arange(300).repeat(4),
    )
    classifier, parameters = driver_baselines.fit("nearest_neighbours", rows, seed=0)
    assert parameters["n_neighbors"] > 5
    voters = driver_baselines.Rows(np.array([[-2.0], [2], [2], [-2]]), None, np.array([0, 0, 0, 1]))
    assert driver_baselines.predict_events(classifier, voters, 2).tolist() == [1, 0]
