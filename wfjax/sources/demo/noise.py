"""Smooth random fields that depend on nothing but a seed and a name."""

import functools
import math
import zlib

import numpy as np
import scipy.fft
import scipy.ndimage

from wfjax.geo.resample import Pixels


def generator(seed: int, name: str, index: int = 0) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(name.encode()), index])


@functools.lru_cache(maxsize=256)
def field(seed: int, name: str, size: int, scale_px: float, index: int = 0) -> Pixels:
    """A square of noise with unit variance, whose features are about `scale_px` across."""
    spectrum = scipy.fft.rfft2(generator(seed, name, index).standard_normal((size, size), "f"))
    smooth = scipy.fft.irfft2(scipy.ndimage.fourier_gaussian(spectrum, scale_px / 4, n=size))
    return (smooth / smooth.std()).astype(np.float32)


def drifting_field(
    seed: int, name: str, size: int, scale_px: float, day: int, memory_days: int
) -> Pixels:
    """A field that turns smoothly into an unrelated one every `memory_days`."""
    index, elapsed = divmod(day, memory_days)
    angle = elapsed / memory_days * math.pi / 2
    before, after = (field(seed, name, size, scale_px, index + step) for step in (0, 1))
    return math.cos(angle) * before + math.sin(angle) * after
