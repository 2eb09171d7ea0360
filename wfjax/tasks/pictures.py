"""Pictures of predictions, for TensorBoard."""

from collections.abc import Sequence

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from wfjax.tasks.task import Picture

PICTURED_TILES = 8

Tiles = Float[Array, "tiles height width 3"]


def contact_sheet(rows: Sequence[Tiles]) -> Picture:
    """Lays out rows of tiles whose colours run from 0 to 1, each in a white frame."""
    framed = [jnp.pad(row, ((0, 0), (1, 1), (1, 1), (0, 0)), constant_values=1) for row in rows]
    return (255 * jnp.vstack([jnp.hstack(list(row)) for row in framed]).clip(0, 1)).astype(
        jnp.uint8
    )


def class_sheet(
    standardized: Tiles, labels: Int[Array, "tiles height width"], shown: Array, logits: Array
) -> Picture:
    """Images, then their labels where `shown`, then predictions."""
    images, labels, shown, logits = (
        each[:PICTURED_TILES] for each in (standardized, labels, shown, logits)
    )
    images = 0.4 + 0.2 * images

    def colours(classes: Array) -> Tiles:
        hue = classes[..., None] / logits.shape[-1] + jnp.array([0, 2 / 3, 1 / 3])
        return 0.5 + 0.45 * jnp.cos(2 * jnp.pi * hue)

    return contact_sheet(
        [images, jnp.where(shown[..., None], colours(labels), images), colours(logits.argmax(-1))]
    )
