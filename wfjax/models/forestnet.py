"""ForestNet (Irvin et al. 2020, section 2.4): one driver for a region, from its pixels' logits."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from wfjax.models.conv import Image
from wfjax.models.segmenter import Segmenter


class DriverInputs(NamedTuple):
    image: Image
    region: Bool[Array, "batch height width"]
    predictors: Float[Array, "batch predictors"]


class DriverLogits(NamedTuple):
    pixels: Float[Array, "batch height width classes"]
    region: Float[Array, "batch classes"]


class ForestNet(nn.Module):
    """With `fusion`, the mean logits and the predictors pass through three dense layers."""

    segmenter: Segmenter
    fusion: bool = False
    fusion_width: int = 128

    def __call__(self, inputs: DriverInputs, *, train: bool = False) -> DriverLogits:
        pixels, region = self.segment(inputs.image, train), inputs.region[..., None]
        mean = (pixels * region).sum((1, 2)) / jnp.maximum(region.sum((1, 2)), 1)
        return DriverLogits(pixels, self.classify(mean, inputs.predictors, train))

    def segment(self, image: Image, train: bool = False) -> Image:
        return self.segmenter(image, train=train)

    @nn.compact
    def classify(
        self,
        mean_logits: Float[Array, "batch classes"],
        predictors: Float[Array, "batch predictors"],
        train: bool = False,
    ) -> Float[Array, "batch classes"]:
        if not self.fusion:
            return mean_logits
        x = jnp.concatenate([mean_logits, predictors], axis=-1)
        for layer in range(2):
            x = nn.relu(nn.Dense(self.fusion_width, name=f"fusion{layer}")(x))
            x = nn.Dropout(self.segmenter.dropout_rate, deterministic=not train)(x)
        return nn.Dense(self.segmenter.classes, name="fusion2")(x)
