import flax.linen as nn
import numpy as np
import pytest

from tests.models.test_conv import assert_same_values_and_gradients, normal
from wfjax.models.normalization import BatchNorm, GroupNorm


@pytest.mark.parametrize("train", [True, False])
def test_batch_norm_is_flaxs(train):
    x, scale, bias, mean, spread = normal((3, 4, 5, 6), *[(6,)] * 4)

    def run(module, *flags):
        def apply(x, scale, bias):
            variables = {
                "params": {"scale": scale, "bias": bias},
                "batch_stats": {"mean": mean, "var": spread**2},
            }
            return module.apply(variables, 2 + x, *flags, mutable="batch_stats")

        return apply

    ours, theirs = run(BatchNorm(), train), run(nn.BatchNorm(not train, momentum=0.9))
    assert_same_values_and_gradients(
        lambda *a: ours(*a)[0], lambda *a: theirs(*a)[0], x, scale, bias
    )
    for name in ("mean", "var"):
        np.testing.assert_allclose(
            *(f(x, scale, bias)[1]["batch_stats"][name] for f in (ours, theirs)), rtol=1e-5
        )


def test_group_norm_is_flaxs():
    def run(module):
        return lambda x, scale, bias: module.apply({"params": {"scale": scale, "bias": bias}}, x)

    assert_same_values_and_gradients(
        run(GroupNorm(2)), run(nn.GroupNorm(2, epsilon=1e-5)), *normal((3, 4, 5, 6), (6,), (6,))
    )
