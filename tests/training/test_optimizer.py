import dataclasses

import jax
import numpy as np
import optax
import pytest

from wfjax.errors import UserError
from wfjax.settings.training import TrainSettings
from wfjax.training.optimizer import make_optimizer

SETTINGS = TrainSettings(steps=20, learning_rate=0.1, schedule="cosine", weight_decay=0.3)
PARAMS = {name: {"kernel": np.arange(1, 7, dtype="f").reshape(2, 3)} for name in ("body", "head")}


def trained(**changes):
    optimizer = make_optimizer(dataclasses.replace(SETTINGS, **changes))
    params, state = PARAMS, optimizer.init(PARAMS)
    for _ in range(5):
        updates, state = optimizer.update(jax.tree.map(np.sin, params), state, params)
        params = optax.apply_updates(params, updates)
    return {name: each["kernel"] for name, each in params.items()}


def test_slowed_parameters_move_as_with_a_lower_rate_and_the_rest_as_before():
    found = trained(slowed=("body",), slowdown=(4.0, 9.0))
    np.testing.assert_allclose(found["body"], trained(learning_rate=0.025)["body"], rtol=1e-6)
    np.testing.assert_array_equal(found["head"], trained()["head"])
    assert np.abs(found["body"] - found["head"]).min() > 0.01


def test_the_slowdown_grows_geometrically_and_the_first_prefix_that_fits_counts():
    found = trained(slowed=("head", "body", ""), slowdown=(2.0, 8.0))
    np.testing.assert_allclose(found["head"], trained(learning_rate=0.05)["head"], rtol=1e-6)
    np.testing.assert_allclose(found["body"], trained(learning_rate=0.025)["body"], rtol=1e-6)


@pytest.mark.parametrize("slowdown", [(3.0,), (0.0, 3.0), (1.0, float("nan"))])
def test_a_slowdown_that_is_no_range_is_refused(slowdown):
    with pytest.raises(UserError, match="takes two numbers"):
        TrainSettings(slowdown=slowdown)


def test_slowing_leaves_the_stored_state_as_it_is():
    plain, slowed = (
        make_optimizer(dataclasses.replace(SETTINGS, slowed=each)).init(PARAMS)
        for each in ((), ("body",))
    )
    assert jax.tree.structure(plain) == jax.tree.structure(slowed)


@pytest.mark.parametrize("setting", ["frozen", "slowed"])
def test_a_prefix_that_matches_nothing_is_refused_before_the_first_step(setting):
    optimizer = make_optimizer(dataclasses.replace(SETTINGS, **{setting: ("tail",)}))
    with pytest.raises(UserError, match=f"tail, of train.{setting}. One is body/kernel"):
        optimizer.init(PARAMS)
