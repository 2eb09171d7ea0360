import jax
import numpy as np
import pytest
import scipy.signal
from scipy.special import expit

from wfjax.models.conv_lstm import ConvLSTM


def correlate(image, kernel):
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)))
    outputs = [scipy.signal.correlate(padded, each, "valid") for each in np.moveaxis(kernel, -1, 0)]
    return np.concatenate(outputs, axis=-1)


@pytest.mark.parametrize("days", [1, 2, 5])
def test_equals_its_equations_in_numpy(days):
    random = np.random.default_rng(0)
    x = random.normal(size=(2, days, 5, 6, 3))
    shapes = {"input_kernel": (3, 3, 3, 16), "state_kernel": (3, 3, 4, 16), "bias": (16,)}
    params = {name: random.normal(0, 0.3, shape) for name, shape in shapes.items()}

    found = jax.jit(ConvLSTM(4).apply)({"params": params}, x)

    for sequence, result in zip(x, found, strict=True):
        hidden = cell = np.zeros((5, 6, 4))
        for image in sequence:
            gates = correlate(image, params["input_kernel"]) + correlate(
                hidden, params["state_kernel"]
            )
            i, f, g, o = np.split(gates + params["bias"], 4, axis=-1)
            cell = expit(f + 1) * cell + expit(i) * np.tanh(g)
            hidden = expit(o) * np.tanh(cell)
        np.testing.assert_allclose(result, hidden, atol=1e-5)
