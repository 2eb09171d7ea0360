"""The eight symmetries of a square, drawn for each example."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PRNGKeyArray, Shaped

Planes = Shaped[Array, "batch *days size size"]


class Symmetry(NamedTuple):
    """Mirrorings, applied in this order."""

    transpose: Bool[Array, " batch"]
    flip_rows: Bool[Array, " batch"]
    flip_cols: Bool[Array, " batch"]

    @classmethod
    def draw(cls, key: PRNGKeyArray, batch_size: int, flips: bool, rotations: bool) -> Symmetry:
        transpose, flip_rows, flip_cols = jax.random.bernoulli(key, shape=(3, batch_size))
        if not flips:  # An even number of mirrorings is a rotation.
            transpose = flip_rows ^ flip_cols
        return cls(transpose & rotations, flip_rows, flip_cols)

    def move(self, planes: Planes) -> Planes:
        planes = _where(self.transpose, planes.swapaxes(-1, -2), planes)
        planes = _where(self.flip_rows, planes[..., ::-1, :], planes)
        return _where(self.flip_cols, planes[..., ::-1], planes)

    def turn(self, degrees: Planes) -> Planes:
        """Makes directions, clockwise from the top of the image, follow `move`."""
        degrees = degrees.astype(jnp.float32)
        for mirrored, axis_degrees in zip(self, (135, 90, 0), strict=True):
            degrees = _where(mirrored, 2 * axis_degrees - degrees, degrees)
        return degrees % 360


def _where(chosen: Bool[Array, " batch"], changed: Planes, unchanged: Planes) -> Planes:
    return jnp.where(chosen.reshape(-1, *[1] * (changed.ndim - 1)), changed, unchanged)
