"""Layers as XLA defines them, for checking the faster formulations against."""

import jax
import jax.numpy as jnp
import numpy as np


def plain(x, kernel, stride=1, dilation=1, groups=1):
    padding, layout = [(dilation * (len(kernel) // 2),) * 2] * 2, ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(
        x, kernel, (stride,) * 2, padding, None, (dilation,) * 2, layout, groups
    )


def doubled(x, method="nearest"):
    return jax.image.resize(x, (len(x), 2 * x.shape[1], 2 * x.shape[2], x.shape[3]), method)


def assert_same_values_and_gradients(ours, reference, *arguments, tolerance=2e-5):
    def with_gradients(function):
        def both(*arguments):
            value, backward = jax.vjp(function, *arguments)
            return value, backward(jnp.cos(jnp.arange(value.size, dtype="f")).reshape(value.shape))

        return jax.tree.leaves(jax.jit(both)(*arguments))

    for found, expected in zip(with_gradients(ours), with_gradients(reference), strict=True):
        np.testing.assert_allclose(found, expected, atol=tolerance * np.abs(expected).max())
