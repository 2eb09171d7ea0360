"""A land cover class for each pixel: ForestNet's pre-training."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from wfjax.geo.channels import Channel
from wfjax.settings.forest import SegmentationSettings
from wfjax.tasks import class_scores
from wfjax.tasks.imagery import prepare_images
from wfjax.tasks.losses import Logits, segmentation_loss
from wfjax.tasks.pictures import class_sheet
from wfjax.tasks.task import Batch, Counts, Examples, Loss, Picture, Scores


@dataclasses.dataclass(frozen=True)
class LandCoverTask:
    """`codes` are the map's own numbers for its classes. Any other number is ignored."""

    bands: tuple[Channel, ...]
    codes: tuple[int, ...]
    settings: SegmentationSettings

    selection_score = "macro_f1"

    def prepare(self, examples: Examples, key: PRNGKeyArray | None = None) -> Batch:
        images, codes = prepare_images(
            examples["image"], examples["label"], self.bands, self.settings, key
        )
        matches = codes[..., None] == jnp.array(self.codes)
        return Batch(
            images, matches.argmax(-1), matches.any(-1) * examples["weight"][:, None, None]
        )

    def loss(self, outputs: Logits, batch: Batch) -> Loss:
        weight = batch.weights.sum()
        return Loss(
            weight * segmentation_loss(outputs, batch.labels, batch.weights, self.settings), weight
        )

    def count(self, outputs: Logits, batch: Batch) -> Counts:
        return {
            "confusion": class_scores.confusion(
                batch.labels, outputs.argmax(-1), batch.weights > 0, len(self.codes)
            )
        }

    def picture(self, outputs: Logits, batch: Batch) -> Picture:
        return class_sheet(batch.inputs, batch.labels, batch.weights > 0, outputs)

    def summarize(self, counts: Counts, validation: Counts) -> Scores:
        return class_scores.summarize(counts["confusion"], [str(code) for code in self.codes])

    def baselines(self, training: Iterable[Examples]) -> dict[str, Callable[[Examples], Any]]:
        return {}
