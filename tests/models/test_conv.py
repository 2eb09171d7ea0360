import jax
import jax.numpy as jnp
import numpy as np
import pytest

from wfjax.models import conv


def plain(x, kernel):
    return jax.lax.conv_general_dilated(
        x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


def doubled(x):
    return jax.image.resize(x, (len(x), 2 * x.shape[1], 2 * x.shape[2], x.shape[3]), "nearest")


def normal(*shapes):
    random = np.random.default_rng(0)
    return [random.normal(size=shape).astype(np.float32) for shape in shapes]


def assert_same_values_and_gradients(ours, reference, *arguments):
    def with_gradients(function):
        def both(*arguments):
            value, backward = jax.vjp(function, *arguments)
            return value, *backward(jnp.cos(jnp.arange(value.size, dtype="f")).reshape(value.shape))

        return jax.jit(both)(*arguments)

    for found, expected in zip(with_gradients(ours), with_gradients(reference), strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-5 * np.abs(expected).max())


@pytest.mark.parametrize("size", [1, 3])
def test_convolve(size):
    assert_same_values_and_gradients(
        conv.convolve, plain, *normal((2, 5, 7, 3), (size, size, 3, 4))
    )


@pytest.mark.parametrize("size", [1, 3])
def test_a_joined_convolution_equals_upsampling_and_concatenating(size):
    assert_same_values_and_gradients(
        lambda x, coarse, kernel: conv.Conv(4, size).apply(
            {"params": {"kernel": kernel}}, x, coarse
        ),
        lambda x, coarse, kernel: plain(jnp.concatenate([doubled(coarse), x], -1), kernel),
        *normal((2, 6, 10, 2), (2, 3, 5, 3), (size, size, 5, 4)),
    )


def test_max_pool():
    def reference(x):
        return jax.lax.reduce_window(x, -np.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")

    assert_same_values_and_gradients(conv.max_pool, reference, *normal((2, 6, 8, 3)))
