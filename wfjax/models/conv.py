"""Convolutions. Every formulation that is chosen for speed lives here, and nowhere else."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Image = Float[Array, "batch height width channels"]
Kernel = Float[Array, "rows cols inputs outputs"]
Padding = tuple[tuple[int, int], tuple[int, int]]


def convolve(x: Image, kernel: Kernel) -> Image:
    """Cross-correlation with an odd kernel, zero-padded to keep the size."""
    rows, cols = kernel.shape[:2]
    if rows == cols == 1:
        return x @ kernel[0, 0]
    return _convolve(x, kernel, ((rows // 2,) * 2, (cols // 2,) * 2))


def convolve_upsampled(x: Image, kernel: Kernel) -> Image:
    """`convolve(upsample(x), kernel)` for a 1 x 1 or 3 x 3 kernel, with at most 4/9 of the work.

    A 3 x 3 window on doubled pixels sees only 2 x 2 different ones. Which taps share a pixel
    depends on whether the row and the column are odd, so there are four 2 x 2 kernels.
    """
    if kernel.shape[0] == 1:
        return upsample(convolve(x, kernel))

    def merged(taps: Array, axis: int, odd: int) -> Array:
        before, centre, after = jnp.split(taps, 3, axis)
        return jnp.concatenate([before + centre, after] if odd else [before, centre + after], axis)

    def phase(row: int, col: int) -> Image:
        padding = ((1 - row, row), (1 - col, col))
        return _convolve(x, merged(merged(kernel, 0, row), 1, col), padding)

    batch, height, width, _ = x.shape
    phases = jnp.stack([jnp.stack([phase(row, 0), phase(row, 1)], 3) for row in (0, 1)], 2)
    return phases.reshape(batch, 2 * height, 2 * width, -1)


def upsample(x: Image) -> Image:
    """Doubles the size by repeating pixels."""
    return x.repeat(2, axis=1).repeat(2, axis=2)


def max_pool(x: Image) -> Image:
    """Halves an even size."""
    batch, height, width, channels = x.shape
    return x.reshape(batch, height // 2, 2, width // 2, 2, channels).max(axis=(2, 4))


def _convolve(x: Image, kernel: Kernel, padding: Padding) -> Image:
    return jax.lax.conv_general_dilated(
        x, kernel, (1, 1), padding, dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


class Conv(nn.Module):
    """A convolution without bias. Parameters are float32; arithmetic is in the input's type."""

    features: int
    size: int = 3

    @nn.compact
    def __call__(self, x: Image | None, coarse: Image | None = None) -> Image:
        """Convolves `concatenate([upsample(coarse), x])` without forming it. Either may be None."""
        parts = [
            (f, part)
            for f, part in ((convolve_upsampled, coarse), (convolve, x))
            if part is not None
        ]
        inputs = sum(part.shape[-1] for _, part in parts)
        shape = (self.size, self.size, inputs, self.features)
        kernel = self.param("kernel", nn.initializers.glorot_uniform(), shape)
        kernels = jnp.split(kernel, [parts[0][1].shape[-1]][: len(parts) - 1], axis=2)
        results = [
            f(part, k.astype(part.dtype)) for (f, part), k in zip(parts, kernels, strict=True)
        ]
        return functools.reduce(jnp.add, results)
