"""A trained ForestNet."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import ArrayLike

from wfjax.geo.grid import Window
from wfjax.geo.shapes import Mask
from wfjax.inference import arrays
from wfjax.inference.network import Network
from wfjax.inference.saved import SavedModel
from wfjax.models.forestnet import ForestNet
from wfjax.sources.landsat import Rgb
from wfjax.tasks.imagery import standardized_images

# A CPU is fastest on what fits its cache.
_CROPS_PER_CPU, _CROPS_PER_ACCELERATOR = 8, 32


class DriverModel(Network):
    """Images and regions in, the probability of each driver out.

    Attributes:
        classes: In the order of the probabilities.
        predictors: The names of the values that fusion takes; none without it.
        image_scale: What an image's 0 to 255 stand for.
    """

    def __init__(self, saved: SavedModel) -> None:
        super().__init__(saved)
        self.classes: tuple[str, ...] = tuple(saved.metadata["classes"])
        self.predictors: tuple[str, ...] = tuple(each.name for each in self._task.predictors)
        self.image_scale: str = saved.metadata["image_scale"]
        self.crop_size: int = saved.spec.task.crop_size

    def predict(
        self,
        images: ArrayLike,
        regions: ArrayLike,
        predictors: Mapping[str, ArrayLike] | None = None,
    ) -> Float[np.ndarray, "*batch classes"]:
        """The probability of each driver, from every pixel of a region.

        Args:
            images: 8-bit red, green and blue at 15 m, as `(*batch, height, width, 3)`.
            regions: True where forest was lost, as `(*batch, height, width)`.
            predictors: Each of `predictors`, as `batch`, with NaN where unknown.
        """
        images, regions = arrays.eight_bit(images, self.image_scale), np.asarray(regions)
        batch = images.shape[:-3]
        arrays.check(
            regions.shape == images.shape[:-1] and ((regions == 0) | (regions == 1)).all(),
            f"Give regions as booleans of shape {images.shape[:-1]}, one for each pixel.",
        )
        arrays.check(regions.any((-2, -1)).all(), "A region is empty. Mark at least one pixel.")
        values = self._predictor_table(predictors or {}, batch)
        means = np.empty((*batch, len(self.classes)), np.float32)
        jobs = ((index, images[index], regions[index] > 0) for index in np.ndindex(batch))
        for index, logits in self.region_logits(jobs):
            means[index] = logits.mean(0)
        return self.probabilities(means.reshape(-1, len(self.classes)), values).reshape(means.shape)

    def region_logits[Tag](
        self, jobs: Iterable[tuple[Tag, Rgb, Mask]]
    ) -> Iterator[tuple[Tag, Float[np.ndarray, "pixels classes"]]]:
        """The logits of `image[mask]` for each job, in order, from crops of the training size."""

        def crops() -> Iterator[tuple[Any, Rgb]]:
            for number, (tag, image, mask) in enumerate(jobs):
                arrays.check(
                    min(mask.shape) >= self.crop_size,
                    f"An image is {mask.shape}; give at least {self.crop_size} pixels a side.",
                )
                for cell, crop in _crops(mask, self.crop_size):
                    yield (number, tag, mask, cell, crop), image[crop.slices]

        on_cpu = jax.default_backend() == "cpu"
        found = self._stream(
            self._segment, crops(), _CROPS_PER_CPU if on_cpu else _CROPS_PER_ACCELERATOR
        )
        for _, group in itertools.groupby(found, key=lambda each: each[0][0]):
            parts = list(group)
            _, tag, mask, _, _ = parts[0][0]
            logits = np.empty((*mask.shape, len(self.classes)), np.float32)
            for (*_, cell, crop), values in parts:
                logits[cell.slices] = values[cell.seen_from(crop).slices]
            yield tag, logits[mask]

    def probabilities(
        self,
        mean_logits: Float[np.ndarray, "regions classes"],
        predictors: Float[np.ndarray, "regions predictors"],
    ) -> Float[np.ndarray, "regions classes"]:
        return np.asarray(self._classify(self._variables, mean_logits, predictors))

    def _predictor_table(
        self, given: Mapping[str, ArrayLike], batch: tuple[int, ...]
    ) -> np.ndarray:
        columns = arrays.by_name(given, self.predictors)
        table = np.empty((*batch, len(columns)), np.float32)
        for index, channel in enumerate(self._task.predictors):
            values = columns[channel.name]
            arrays.check(values.shape == batch, f"Give {channel.name} with the shape {batch}.")
            arrays.check_scale(values, channel)
            table[..., index] = values
        return table.reshape(int(np.prod(batch)), len(columns))

    @functools.cached_property
    def _segment(self) -> Callable[[Any], Array]:
        def segment(variables: Any, images: Array) -> Any:
            x = standardized_images(images, self._task.bands)
            return self._module.apply(variables, x, method=ForestNet.segment)

        return self._compile(segment)

    @functools.cached_property
    def _classify(self) -> Callable[..., Array]:
        def classify(variables: Any, mean_logits: Array, predictors: Array) -> Array:
            x = self._task.standardized_predictors(predictors)
            logits = self._module.apply(variables, mean_logits, x, method=ForestNet.classify)
            return jax.nn.softmax(logits)

        return jax.jit(classify)


def _crops(mask: Mask, size: int) -> Iterator[tuple[Window, Window]]:
    """The cells that hold the region, laid out from the centre crop, each with a crop around it."""
    spans = [
        [
            (max(start, 0), min(start + size, side), min(max(start, 0), side - size))
            for start in range(-(-((side - size) // 2) % size), side, size)
        ]
        for side in mask.shape
    ]
    for (top, bottom, row), (left, right, col) in itertools.product(*spans):
        cell = Window(top, left, bottom - top, right - left)
        if mask[cell.slices].any():
            yield cell, Window(row, col, size, size)
