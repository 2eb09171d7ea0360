"""Convolutions. Every formulation that is chosen for speed is chosen here, and nowhere else."""

import functools
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from wfjax.models.cpu import shifts, winograd

Image = Float[Array, "batch height width channels"]
Kernel = Float[Array, "rows cols inputs outputs"]
Formulation = Callable[[Image, Kernel], Image]
Padding = tuple[tuple[int, int], tuple[int, int]]

_LAYOUT = ("NHWC", "HWIO", "NHWC")
# With no more than these, rearranging costs what matrix products would save.
_FEW_PIXELS, _FEW_CHANNELS = 128, 8
_NARROW_CHANNELS = 32


def convolve(x: Image, kernel: Kernel, stride: int = 1, dilation: int = 1) -> Image:
    """Cross-correlation with an odd, square kernel, zero-padded equally on all sides."""
    if len(kernel) == 1:
        return shifts.product(x[:, ::stride, ::stride], kernel[0, 0])

    def native(x: Image, kernel: Kernel) -> Image:
        return _convolve(x, kernel, _padding(len(kernel), dilation), stride, dilation)

    def by_products(x: Image, kernel: Kernel) -> Image:
        is_large = x.size // x.shape[-1] > _FEW_PIXELS and x.shape[-1] > _FEW_CHANNELS
        if (len(kernel), stride, dilation) == (3, 1, 1) and is_large:
            return (_narrow if x.shape[-1] <= _NARROW_CHANNELS else winograd.convolve)(x, kernel)
        return shifts.convolve(x, kernel, stride, dilation)

    return _by_platform(x, kernel, by_products, native)


@jax.custom_vjp
def _narrow(x: Image, kernel: Kernel) -> Image:
    """With few inputs, Winograd's transforms pay only if the gradients are wanted too."""
    return _convolve(x, kernel, _padding(3, 1))


_narrow.defvjp(functools.partial(jax.vjp, winograd.convolve), lambda backward, g: backward(g))


def convolve_upsampled(x: Image, kernel: Kernel) -> Image:
    """`convolve(upsample(x), kernel)` for a 1 x 1 or 3 x 3 kernel, with at most 4/9 of the work."""
    if len(kernel) == 1:
        return upsample(convolve(x, kernel))
    by_products = functools.partial(winograd.convolve, upsampled=True)
    return _by_platform(x, kernel, by_products, _upsampled_by_phases)


def _by_platform(x: Image, kernel: Kernel, on_cpu: Formulation, native: Formulation) -> Image:
    if kernel.shape[-1] <= _FEW_CHANNELS:
        return native(x, kernel)
    return jax.lax.platform_dependent(x, kernel, cpu=on_cpu, default=native)


def _upsampled_by_phases(x: Image, kernel: Kernel) -> Image:
    """A 3 x 3 window on doubled pixels sees only 2 x 2 different ones. Which taps share a pixel
    depends on whether the row and the column are odd, so there are four 2 x 2 kernels.
    """

    def merged(taps: Array, axis: int, odd: int) -> Array:
        before, centre, after = jnp.split(taps, 3, axis)
        return jnp.concatenate([before + centre, after] if odd else [before, centre + after], axis)

    def phase(row: int, col: int) -> Image:
        padding = ((1 - row, row), (1 - col, col))
        return _convolve(x, merged(merged(kernel, 0, row), 1, col), padding)

    batch, height, width, _ = x.shape
    phases = jnp.stack([jnp.stack([phase(row, 0), phase(row, 1)], 3) for row in (0, 1)], 2)
    return phases.reshape(batch, 2 * height, 2 * width, -1)


def convolve_depthwise(x: Image, kernel: Kernel, stride: int = 1, dilation: int = 1) -> Image:
    """`convolve` for each channel by itself. The kernel has one input."""

    def grouped(x: Image, kernel: Kernel) -> Image:
        return _convolve(x, kernel, _padding(len(kernel), dilation), stride, dilation, x.shape[-1])

    def shifted(x: Image, kernel: Kernel) -> Image:
        return shifts.depthwise(x, kernel[:, :, 0], stride, dilation)

    # XLA's CPU backend runs a grouped convolution, and above all its gradient, very slowly.
    return jax.lax.platform_dependent(x, kernel, cpu=shifted, default=grouped)


def upsample(x: Image) -> Image:
    """Doubles the size by repeating pixels."""
    return x.repeat(2, axis=1).repeat(2, axis=2)


def resize(x: Image, height: int, width: int) -> Image:
    return jax.image.resize(x, (len(x), height, width, x.shape[-1]), "bilinear")


def max_pool(x: Image) -> Image:
    """Halves an even size."""
    return _pairs(x).max(axis=(2, 4))


def mean_pool(x: Image) -> Image:
    return _pairs(x).mean(axis=(2, 4))


def overlapping_max_pool(x: Image) -> Image:
    """Halves the size with a 3 x 3 window."""
    return nn.max_pool(x, (3, 3), (2, 2), _padding(3, 1))


def _pairs(x: Image) -> Array:
    batch, height, width, channels = x.shape
    return x.reshape(batch, height // 2, 2, width // 2, 2, channels)


def _padding(size: int, dilation: int) -> Padding:
    reach = dilation * (size // 2)
    return (reach, reach), (reach, reach)


def _convolve(
    x: Image, kernel: Kernel, padding: Padding, stride: int = 1, dilation: int = 1, groups: int = 1
) -> Image:
    return jax.lax.conv_general_dilated(
        x, kernel, (stride,) * 2, padding, None, (dilation,) * 2, _LAYOUT, groups
    )


class Conv(nn.Module):
    """Parameters are float32; arithmetic is in the input's type."""

    features: int
    size: int = 3
    stride: int = 1
    dilation: int = 1
    use_bias: bool = False

    @nn.compact
    def weights(self, inputs: int) -> tuple[Kernel, Float[Array, " outputs"] | None]:
        shape = (self.size, self.size, inputs, self.features)
        kernel = self.param("kernel", nn.initializers.glorot_uniform(), shape)
        bias = self.param("bias", nn.initializers.zeros, shape[-1:]) if self.use_bias else None
        return kernel, bias

    def __call__(self, x: Image | None, coarse: Image | None = None) -> Image:
        """Convolves `concatenate([upsample(coarse), x])` without forming it. Either may be None."""
        coarse_inputs, inputs = (0 if part is None else part.shape[-1] for part in (coarse, x))
        kernel, bias = self.weights(coarse_inputs + inputs)
        terms = []
        if coarse is not None:
            terms.append(
                convolve_upsampled(coarse, kernel[:, :, :coarse_inputs].astype(coarse.dtype))
            )
        if x is not None:
            own = kernel[:, :, coarse_inputs:].astype(x.dtype)
            terms.append(convolve(x, own, self.stride, self.dilation))
        if bias is not None:
            terms.append(bias.astype(terms[0].dtype))
        return functools.reduce(jnp.add, terms)


class DepthwiseConv(nn.Module):
    size: int
    stride: int = 1
    dilation: int = 1

    @nn.compact
    def __call__(self, x: Image) -> Image:
        kernel = self.param(
            "kernel", nn.initializers.he_normal(), (self.size, self.size, 1, x.shape[-1])
        )
        return convolve_depthwise(x, kernel.astype(x.dtype), self.stride, self.dilation)
