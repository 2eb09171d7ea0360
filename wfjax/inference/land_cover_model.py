"""A trained land cover network."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import ArrayLike

from wfjax.inference import arrays
from wfjax.inference.network import Network
from wfjax.tasks.imagery import standardized_images


class LandCoverModel(Network):
    @property
    def classes(self) -> tuple[int, ...]:
        """The codes of the map that it learnt from."""
        return tuple(self.saved.metadata["classes"])

    def predict(self, images: ArrayLike) -> Float[np.ndarray, "*batch height width classes"]:
        """Each pixel's probabilities, from 8-bit composites of `(*batch, height, width, 3)`."""
        images = arrays.eight_bit(images, self.saved.metadata["image_scale"])
        found = np.empty((*images.shape[:-1], len(self.classes)), np.float32)
        jobs = ((index, images[index]) for index in np.ndindex(images.shape[:-3]))
        for index, probabilities in self._stream(self._probabilities, jobs):
            found[index] = probabilities
        return found

    @functools.cached_property
    def _probabilities(self) -> Callable[[Any], Array]:
        def probabilities(variables: Any, images: Array) -> Array:
            x = standardized_images(images, self._task.bands)
            return jax.nn.softmax(self._module.apply(variables, x))

        return self._compile(probabilities)
