"""3 x 3 convolution by Winograd's F(4 x 4, 3 x 3), as in Lavin and Gray (2016).

Along one axis, four outputs are `A ((G kernel) * (B inputs))`: six products in place of twelve.
Over both axes and all channels, that is 36 matrix products with a quarter of the arithmetic. Their
gradients are matrix products too, which XLA runs at twice the speed of a convolution's.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

Image = Float[Array, "batch height width channels"]
Spectrum = Float[Array, "points points batch down across channels"]

TILE = 4

_A = np.array([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])
_G = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_B = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
# Six doubled pixels are four different ones.
_DOUBLING = np.eye(4)[[0, 1, 1, 2, 2, 3]]


class _Transform(NamedTuple):
    """Points from a tile's pixels. Tiles are `step` apart, and reach `margin` beyond both ends."""

    matrix: tuple[tuple[float, ...], ...]
    step: int
    margin: int

    @classmethod
    def of(cls, matrix: np.ndarray, margin: int) -> _Transform:
        return cls(tuple(map(tuple, matrix.tolist())), matrix.shape[1] - 2 * margin, margin)


@functools.partial(jax.jit, static_argnames="upsampled")
def convolve(x: Image, kernel: Array, upsampled: bool = False) -> Image:
    """With `upsampled`, of `x` with doubled pixels, at which one of the six points is always 0."""
    b = _B @ _DOUBLING if upsampled else _B
    used = b.any(axis=1)
    inward, outward = _Transform.of(b[used], margin=1), _Transform.of(_A.T[used], margin=0)
    _, height, width, inputs = x.shape
    x = jnp.pad(x, ((0, 0), (0, -height % inward.step), (0, -width % inward.step), (0, 0)))

    spectrum, points = _analyse(x, inward), int(used.sum()) ** 2
    # Points across come before points down, as in the spectrum.
    g = jnp.asarray(np.einsum("dr,ac->adrc", _G[used], _G[used]).reshape(points, 9), kernel.dtype)
    weights = (g @ kernel.reshape(9, -1)).reshape(points, inputs, -1)
    products = spectrum.reshape(points, -1, inputs) @ weights
    y = _synthesise(products.reshape(*spectrum.shape[:-1], -1), outward)
    return y[:, : height << upsampled, : width << upsampled]


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
def _analyse(x: Image, transform: _Transform) -> Spectrum:
    x = jax.lax.optimization_barrier(x)
    return _gather(_gather(x, transform, axis=1), transform, axis=3)


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
def _synthesise(spectrum: Spectrum, transform: _Transform) -> Image:
    y = _scatter(_scatter(spectrum, transform, axis=3), transform, axis=1)
    return jax.lax.optimization_barrier(y)


# Each is the other's transpose. Autodiff would find that too, as a padded copy for every tap.
_analyse.defvjp(lambda x, t: (_analyse(x, t), None), lambda t, _, g: (_synthesise(g, t),))
_synthesise.defvjp(lambda x, t: (_synthesise(x, t), None), lambda t, _, g: (_analyse(g, t),))


def _gather(x: Array, transform: _Transform, axis: int) -> Array:
    """Turns an axis of pixels into one of tiles, and adds a leading axis of points."""
    matrix, step, margin = transform
    tiles = x.shape[axis] // step
    x = _shifted(x, margin, (step - margin) * bool(margin), axis)
    x = x.reshape(*x.shape[:axis], -1, step, *x.shape[axis + 1 :])
    before = (slice(None),) * axis
    taps = [
        x[(*before, slice(tap // step, tap // step + tiles), tap % step)]
        for tap in range(len(matrix[0]))
    ]
    return jnp.stack([_weighted(row, taps) for row in matrix])


def _scatter(x: Array, transform: _Transform, axis: int) -> Array:
    """The transpose of `_gather`. Where tiles overlap, they add up."""
    matrix, step, margin = transform
    taps = [_weighted(column, list(x)) for column in zip(*matrix, strict=True)]
    pixels = taps[margin : margin + step]
    if margin:
        pixels[0] += _shifted(taps[-1], 1, -1, axis)
        pixels[-1] += _shifted(taps[0], -1, 1, axis)
    y = jnp.stack(pixels, axis + 1)
    return y.reshape(*y.shape[:axis], -1, *y.shape[axis + 2 :])


def _weighted(weights: tuple[float, ...], arrays: list[Array]) -> Array:
    terms = [each if w == 1 else w * each for w, each in zip(weights, arrays, strict=True) if w]
    return functools.reduce(jnp.add, terms)


def _shifted(x: Array, before: int, after: int, axis: int) -> Array:
    """Pads with zeros, or cuts where an amount is negative."""
    amounts = [(before, after, 0) if each == axis else (0, 0, 0) for each in range(x.ndim)]
    return jax.lax.pad(x, jnp.zeros((), x.dtype), amounts)
