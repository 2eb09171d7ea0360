"""Normalising and augmenting 8-bit Landsat crops on the device."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Shaped, UInt8

from wfjax.geo.channels import Channel
from wfjax.settings.forest import SegmentationSettings
from wfjax.tasks.symmetry import Symmetry

Images = Float[Array, "batch size size 3"]
Masks = Shaped[Array, "batch size size"]

# Brightness in standard deviations above the mean, since datasets differ in their 8-bit scale.
_WHITE = 8.0
_BLACK = -3.0
_SPECKLED_SHARE = 0.02


def standardized_images(
    images: UInt8[Array, "batch size size 3"], bands: Sequence[Channel]
) -> Images:
    mean, std = jnp.array([(band.mean, band.std) for band in bands]).T
    return (images.astype(jnp.float32) - mean) / std


def prepare_images(
    images: UInt8[Array, "batch size size 3"],
    masks: Masks,
    bands: Sequence[Channel],
    settings: SegmentationSettings,
    key: PRNGKeyArray | None,
) -> tuple[Images, Masks]:
    """Standardises by the training split. Given a key, augments, and moves the masks to match."""
    x = standardized_images(images, bands)
    if key is None:
        return x, masks
    symmetry_key, *keys = jax.random.split(key, 5)
    if settings.flips:
        symmetry = Symmetry.draw(symmetry_key, len(x), flips=True, rotations=True)
        x, masks = jnp.moveaxis(symmetry.move(jnp.moveaxis(x, -1, 1)), 1, -1), symmetry.move(masks)
    effects = (
        (_haze, settings.haze),
        (_fog, settings.fog),
        (_cloud, settings.cloud),
        (_salt_and_pepper, settings.salt_and_pepper),
    )
    for (effect, share), own_key in zip(effects, keys, strict=True):
        if share:
            choice_key, effect_key = jax.random.split(own_key)
            x = jnp.where(
                jax.random.bernoulli(choice_key, share, (len(x), 1, 1, 1)), effect(x, effect_key), x
            )
    return x, masks


def _veiled(x: Images, opacity: Array) -> Images:
    return x + opacity * (_WHITE - x)


def _patches(x: Images, key: PRNGKeyArray, across: int) -> Float[Array, "batch size size 1"]:
    """Smooth noise of about unit variance, with `across` patches a side."""
    return jax.image.resize(
        jax.random.normal(key, (len(x), across, across, 1)), (*x.shape[:3], 1), "cubic"
    )


def _haze(x: Images, key: PRNGKeyArray) -> Images:
    """Even, and strongest in blue, which air scatters most."""
    return _veiled(
        x, jax.random.uniform(key, (len(x), 1, 1, 1), maxval=0.2) * jnp.array([0.6, 0.8, 1.0])
    )


def _fog(x: Images, key: PRNGKeyArray) -> Images:
    """Thin, and in broad banks."""
    return _veiled(x, 0.35 * jax.nn.sigmoid(1.5 * _patches(x, key, 3) - 0.5))


def _cloud(x: Images, key: PRNGKeyArray) -> Images:
    """Opaque and ragged, over about a seventh of the image."""
    broad, ragged = jax.random.split(key)
    return _veiled(
        x, (1.5 * (_patches(x, broad, 5) + 0.35 * _patches(x, ragged, 20) - 0.9)).clip(0, 1)
    )


def _salt_and_pepper(x: Images, key: PRNGKeyArray) -> Images:
    draw = jax.random.uniform(key, (*x.shape[:3], 1))
    return jnp.where(
        draw < _SPECKLED_SHARE, jnp.where(draw < _SPECKLED_SHARE / 2, _BLACK, _WHITE), x
    )
