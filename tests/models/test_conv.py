import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.support.reference import assert_same_values_and_gradients, doubled, plain
from wfjax.models import conv


def normal(*shapes):
    random = np.random.default_rng(0)
    return [random.normal(size=shape).astype(np.float32) for shape in shapes]


@pytest.mark.parametrize(
    ("shape", "size", "stride", "dilation"),
    [
        ((2, 5, 7), 1, 1, 1),
        ((2, 5, 7), 3, 1, 1),
        ((2, 12, 8), 3, 1, 1),
        ((3, 9, 14), 3, 1, 1),
        ((1, 1, 131), 3, 1, 1),
        ((2, 10, 9), 7, 2, 1),
        ((2, 10, 9), 3, 1, 3),
    ],
)
def test_convolve(shape, size, stride, dilation):
    reference = functools.partial(plain, stride=stride, dilation=dilation)
    ours = functools.partial(conv.convolve, stride=stride, dilation=dilation)
    assert_same_values_and_gradients(ours, reference, *normal((*shape, 9), (size, size, 9, 10)))


@pytest.mark.parametrize("channels", [9, 33])
def test_without_gradients_a_convolution_has_the_same_values(channels):
    x, kernel = normal((2, 12, 9, channels), (3, 3, channels, 10))
    np.testing.assert_allclose(jax.jit(conv.convolve)(x, kernel), plain(x, kernel), atol=1e-3)


def test_the_accelerators_upsampled_convolution():
    assert_same_values_and_gradients(
        conv._upsampled_by_phases,
        lambda x, k: plain(doubled(x), k),
        *normal((2, 3, 5, 3), (3, 3, 3, 4)),
    )


@pytest.mark.parametrize(("size", "width"), [(1, 4), (3, 4), (3, 9)])
def test_a_joined_convolution_equals_upsampling_and_concatenating(size, width):
    assert_same_values_and_gradients(
        lambda x, coarse, kernel: conv.Conv(width, size).apply(
            {"params": {"kernel": kernel}}, x, coarse
        ),
        lambda x, coarse, kernel: plain(jnp.concatenate([doubled(coarse), x], -1), kernel),
        *normal((2, 6, 10, 2), (2, 3, 5, 10), (size, size, 12, width)),
    )


@pytest.mark.parametrize(
    ("size", "stride", "dilation", "height"),
    [(3, 1, 1, 11), (5, 2, 1, 20), (3, 2, 1, 17), (5, 1, 2, 8)],
)
def test_depthwise_equals_a_grouped_convolution(size, stride, dilation, height):
    grouped = functools.partial(plain, stride=stride, dilation=dilation, groups=4)
    ours = functools.partial(conv.convolve_depthwise, stride=stride, dilation=dilation)
    assert_same_values_and_gradients(ours, grouped, *normal((2, height, 7, 4), (size, size, 1, 4)))


def test_a_tpu_gets_the_grouped_convolution_in_both_directions():
    gradient = jax.jit(jax.grad(lambda x, k: conv.convolve_depthwise(x, k).sum(), (0, 1)))
    text = jax.export.export(gradient, platforms=["tpu"])(
        *normal((2, 8, 8, 4), (3, 3, 1, 4))
    ).mlir_module()
    assert "feature_group_count = 4" in text and "stablehlo.while" not in text


def test_max_pool():
    def reference(x):
        return jax.lax.reduce_window(x, -np.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")

    assert_same_values_and_gradients(conv.max_pool, reference, *normal((2, 6, 8, 3)))
