"""Convolutions from shifted copies of the image."""

import functools
import itertools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Image = Float[Array, "batch height width channels"]
Taps = Float[Array, "size size channels"]

_MAX_BANDS = 8


def convolve(x: Image, kernel: Array, stride: int, dilation: int) -> Image:
    """One matrix product, of every patch with the kernel."""
    patches = jnp.concatenate(_shifted(x, len(kernel), stride, dilation), axis=-1)
    return product(patches, kernel.reshape(-1, kernel.shape[-1]))


def product(x: Image, matrix: Array) -> Image:
    """Given the pixels on three axes, XLA transposes the whole image for the matrix's gradient."""
    return (x.reshape(-1, len(matrix)) @ matrix).reshape(*x.shape[:-1], -1)


def _padded(x: Image, size: int, dilation: int) -> Image:
    reach = (dilation * (size // 2),) * 2
    return jnp.pad(x, ((0, 0), reach, reach, (0, 0)))


def _shifted(x: Image, size: int, stride: int, dilation: int) -> list[Image]:
    """What each tap sees."""
    padded, (batch, height, width, channels) = _padded(x, size, dilation), x.shape
    return [
        jax.lax.slice(
            padded,
            (0, top, left, 0),
            (batch, top + height, left + width, channels),
            (1, stride, stride, 1),
        )
        for top, left in itertools.product(range(0, size * dilation, dilation), repeat=2)
    ]


@functools.partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def depthwise(x: Image, taps: Taps, stride: int, dilation: int) -> Image:
    pairs = zip(
        taps.reshape(-1, x.shape[-1]), _shifted(x, len(taps), stride, dilation), strict=True
    )
    return functools.reduce(jnp.add, (tap * seen for tap, seen in pairs))


def _depthwise_forward(
    x: Image, taps: Taps, stride: int, dilation: int
) -> tuple[Image, tuple[Image, Taps]]:
    return depthwise(x, taps, stride, dilation), (x, taps)


def _depthwise_backward(
    stride: int, dilation: int, saved: tuple[Image, Taps], cotangent: Image
) -> tuple[Image, Taps]:
    """Autodiff would hold a copy of the image for every tap, in both gradients."""
    x, taps = saved
    ends = ((0, (side - 1) % stride, stride - 1) for side in x.shape[1:3])
    spread = jax.lax.pad(cotangent, jnp.zeros((), x.dtype), ((0, 0, 0), *ends, (0, 0, 0)))
    x_gradient = depthwise(spread, taps[::-1, ::-1], 1, dilation)

    padded, height = _padded(x, len(taps), dilation), cotangent.shape[1]
    rows = min(height // bands for bands in range(1, _MAX_BANDS + 1) if height % bands == 0)
    band_shape = (len(x), (rows - 1) * stride + 1, *x.shape[2:])

    def tap_gradient(tap: Array) -> Array:
        top, left = (dilation * each for each in jnp.divmod(tap, len(taps)))

        def band(row: int) -> Array:
            corner = (0, top + row * stride, left, 0)
            seen = jax.lax.dynamic_slice(padded, corner, band_shape, allow_negative_indices=False)
            return seen[:, ::stride, ::stride] * cotangent[:, row : row + rows]

        # XLA writes out whatever it is to sum. Bands that are added up first are much less.
        folded = functools.reduce(jnp.add, map(band, range(0, height, rows)))
        return jax.lax.optimization_barrier(folded).sum((0, 1, 2))

    return x_gradient, jax.lax.map(tap_gradient, jnp.arange(len(taps) ** 2)).reshape(taps.shape)


depthwise.defvjp(_depthwise_forward, _depthwise_backward)
