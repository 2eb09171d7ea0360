import jax
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from wfjax.geo.channels import Channel
from wfjax.settings.wildfire import FireTaskSettings
from wfjax.tasks.fire import FireTask
from wfjax.tasks.symmetry import Symmetry

CHANNELS = (
    Channel("elevation", "m", 100, 50),
    Channel("wind_direction", "degree"),
    Channel("erc", "ERC", 50, 10),
)
nan = np.nan


def examples(label, weight=1.0, **inputs):
    label = np.asarray(label, np.int8)
    inputs = {c.name: np.zeros(label.shape) for c in CHANNELS} | inputs
    inputs = {name: np.asarray(values, np.float16) for name, values in inputs.items()}
    return {"inputs": inputs, "label": label, "weight": np.full(len(label), weight, "f")}


def test_inputs_are_standardised_with_a_flag_for_presence():
    given = examples(
        [[[0, 0]]], elevation=[[[200, nan]]], wind_direction=[[[90, nan]]], erc=[[[nan, 45]]]
    )
    expected = [[2, 1, 1, 0, 1, 0, 0], [0, 0, 0, 0, 0, -0.5, 1]]
    np.testing.assert_allclose(FireTask(CHANNELS).prepare(given).inputs[0, 0], expected, atol=1e-6)


def test_static_channels_repeat_over_days():
    given = examples(
        [[[0]]], elevation=[[[150]]], erc=[[[[50]], [[60]]]], wind_direction=[[[[0]], [[0]]]]
    )
    inputs = FireTask(CHANNELS).prepare(given).inputs[0, :, 0, 0]
    np.testing.assert_allclose(inputs[:, [0, 5]], [[1, 0], [1, 1]])


def test_the_loss_weights_fire_and_ignores_uncertain_pixels_and_those_without_weather():
    task = FireTask(CHANNELS)
    batch = task.prepare(
        examples([[[1, 0, -1, 1]]], erc=[[[1, nan, 1, nan]]], wind_direction=[[[1, 1, 1, nan]]])
    )
    loss = task.loss(np.log([[[0.25 / 0.75, 0.1 / 0.9, 50, 50]]]), batch)
    assert (loss.total, loss.weight) == (pytest.approx(-3 * np.log(0.25) - np.log(0.9)), 2)


def test_padding_has_no_weight():
    assert not FireTask(CHANNELS).prepare(examples([[[1, 0]]], weight=0)).weights.any()


@pytest.mark.parametrize(
    ("flips", "rotations", "distinct"), [(True, False, 4), (False, True, 4), (True, True, 8)]
)
def test_symmetries_are_those_asked_for(flips, rotations, distinct):
    square = np.arange(4).reshape(2, 2)
    moved = Symmetry.draw(jax.random.key(0), 200, flips, rotations).move(
        np.tile(square, (200, 1, 1))
    )
    found = {tuple(each.ravel().tolist()) for each in moved}
    assert len(found) == distinct
    assert ({tuple(np.rot90(square, k).ravel()) for k in range(4)} <= found) == rotations


def test_wind_and_label_turn_with_the_image():
    # The ground rises towards where the wind comes from, and burns at the top.
    south, east = np.indices((5, 5))
    elevation = 100 + 10 * (east * np.sin(np.deg2rad(30)) - south * np.cos(np.deg2rad(30)))
    tiles = {
        "elevation": elevation,
        "wind_direction": np.full((5, 5), 30),
        "label": elevation == elevation.max(),
    }
    given = examples(**{name: np.tile(values, (64, 1, 1)) for name, values in tiles.items()})
    task = FireTask(CHANNELS, FireTaskSettings(flips=True, rotations=True))
    batch = jax.jit(task.prepare)(given, jax.random.key(0))

    height, sine, cosine = (np.asarray(batch.inputs[..., index]) for index in (0, 2, 3))
    assert len(np.unique(np.round(np.arctan2(sine, cosine), 2))) == 8
    np.testing.assert_allclose(np.gradient(height, axis=2) * 5, sine, atol=0.02)
    np.testing.assert_allclose(np.gradient(height, axis=1) * -5, cosine, atol=0.02)
    np.testing.assert_array_equal(batch.labels, height == height.max())


def test_noise_is_added_in_training_only_and_never_to_flags():
    task = FireTask(CHANNELS, FireTaskSettings(noise_std=0.2))
    given = examples(np.zeros((4, 32, 32)), elevation=np.full((4, 32, 32), nan))
    noise = task.prepare(given, jax.random.key(0)).inputs - task.prepare(given).inputs
    np.testing.assert_allclose(noise.std(axis=(0, 1, 2)), [0, 0, 0.2, 0.2, 0, 0.2, 0], atol=0.01)


def test_the_logistic_baseline_is_close_to_a_fit_on_every_pixel():
    random = np.random.default_rng(0)
    erc = random.normal(50, 10, (200, 16, 16)).astype(np.float16)
    label = random.logistic(size=erc.shape) < (erc - 50) / 8 - 4
    given = examples(label, erc=erc)
    baselines = FireTask(CHANNELS).baselines([given])
    assert list(baselines) == ["logistic_regression", "erc"]
    x = erc.reshape(-1, 1).astype(float)
    expected = (
        LogisticRegression(class_weight={0: 1, 1: 3}).fit(x, label.ravel()).decision_function(x)
    )
    assert np.abs(baselines["logistic_regression"](given).ravel() - expected).mean() < 0.1
