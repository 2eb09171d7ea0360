"""The segmentation losses of Irvin et al. (2020, appendix), as weighted means over pixels."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

from wfjax.settings.forest import SegmentationSettings

Logits = Float[Array, "*pixels classes"]
Labels = Int[Array, "*pixels"]
Weights = Float[Array, "*pixels"]
Scalar = Float[Array, ""]


def segmentation_loss(
    logits: Logits, labels: Labels, weights: Weights, settings: SegmentationSettings
) -> Scalar:
    gamma = 0.0 if settings.loss == "cross_entropy" else settings.focal_gamma
    dice_share = {"dice": 1.0, "focal_dice": settings.dice_share}.get(settings.loss, 0.0)
    terms = []
    if dice_share < 1:
        terms.append((1 - dice_share) * focal(logits, labels, weights, gamma))
    if dice_share > 0:
        terms.append(dice_share * generalised_dice(logits, labels, weights))
    return jnp.stack(terms).sum()


def focal(logits: Logits, labels: Labels, weights: Weights, gamma: float) -> Scalar:
    """-(1 - p)^gamma log p (Lin et al. 2017), which is cross-entropy for gamma 0."""
    entropy = optax.softmax_cross_entropy_with_integer_labels(logits, labels)
    # The floor keeps the gradient finite for a gamma under 1, where p is 1.
    doubt = jnp.maximum(-jnp.expm1(-entropy), 1e-12)
    return _ratio((doubt**gamma * entropy * weights).sum(), weights.sum())


def generalised_dice(logits: Logits, labels: Labels, weights: Weights) -> Scalar:
    """1 - 2 sum(w r p) / sum(w (r + p)), with w = 1 / sum(r)^2 for each class (Sudre et al. 2017).

    A class that the batch lacks would have an infinite w, and gets the rarest class's instead.
    """
    pixels = tuple(range(labels.ndim))
    truth = jax.nn.one_hot(labels, logits.shape[-1]) * weights[..., None]
    predicted = jax.nn.softmax(logits)
    volumes = truth.sum(pixels)
    rarest = jnp.min(volumes, where=volumes > 0, initial=volumes.max())
    class_weights = _ratio(rarest, jnp.maximum(volumes, rarest)) ** 2
    overlap = class_weights @ (truth * predicted).sum(pixels)
    total = class_weights @ (volumes + (predicted * weights[..., None]).sum(pixels))
    return _ratio(total - 2 * overlap, total)


def _ratio(numerator: Array, denominator: Array) -> Array:
    return numerator / jnp.where(denominator > 0, denominator, 1)
