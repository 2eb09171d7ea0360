"""The driver of a region's forest loss (Irvin et al. 2020, section 2.4)."""

import dataclasses
from collections.abc import Callable, Iterable

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from wfjax.geo.channels import Channel
from wfjax.models.forestnet import DriverInputs, DriverLogits
from wfjax.settings.forest import LANDSAT_8_EVENTS_FROM, DriverTaskSettings
from wfjax.tasks import class_scores, losses
from wfjax.tasks.encoding import standardized
from wfjax.tasks.imagery import prepare_images
from wfjax.tasks.pictures import class_sheet
from wfjax.tasks.task import Batch, Counts, Examples, Loss, Picture, Scores


@dataclasses.dataclass(frozen=True)
class DriverTask:
    """Every event counts the same, whatever its area.

    Attributes:
        class_counts: The training events of each class, in the order of the labels.
    """

    bands: tuple[Channel, ...]
    predictors: tuple[Channel, ...]
    class_counts: dict[str, int]
    settings: DriverTaskSettings

    selection_score = "macro_f1"

    def prepare(self, examples: Examples, key: PRNGKeyArray | None = None) -> Batch:
        image, region = prepare_images(
            examples["image"], examples["region"] > 0, self.bands, self.settings, key
        )
        predictors = self.standardized_predictors(examples["predictors"])
        labels = {"driver": examples["label"], "recent": examples["year"] >= LANDSAT_8_EVENTS_FROM}
        # A region that the crop has lost carries no loss.
        weights = examples["weight"] * region.any((1, 2))
        return Batch(DriverInputs(image, region, predictors), labels, weights)

    def standardized_predictors(self, values: Float[Array, "batch predictors"]) -> Array:
        """A missing predictor gets the training mean. Without fusion, there are none."""
        mean, std = np.reshape([(each.mean, each.std) for each in self.predictors], (-1, 2)).T
        return jnp.nan_to_num(standardized(values[:, : len(mean)], mean, std))

    def loss(self, outputs: DriverLogits, batch: Batch) -> Loss:
        """The segmentation loss on the region's pixels, plus the region's own cross-entropy."""
        driver, region = batch.labels["driver"], batch.inputs.region
        weights = batch.weights * self._class_weights()[driver]
        pixel_weights = region * (weights / jnp.maximum(region.sum((1, 2)), 1))[:, None, None]
        pixels = losses.segmentation_loss(
            outputs.pixels, _painted(batch), pixel_weights, self.settings
        )
        whole = losses.focal(outputs.region, driver, weights, gamma=0)
        return Loss(
            weights.sum() * (pixels + self.settings.region_loss_weight * whole), weights.sum()
        )

    def count(self, outputs: DriverLogits, batch: Batch) -> Counts:
        valid, predicted = batch.weights > 0, outputs.region.argmax(-1)
        return {
            name: class_scores.confusion(
                batch.labels["driver"], predicted, chosen, len(self.class_counts)
            )
            for name, chosen in (("all", valid), ("recent", valid & batch.labels["recent"]))
        }

    def picture(self, outputs: DriverLogits, batch: Batch) -> Picture:
        return class_sheet(batch.inputs.image, _painted(batch), batch.inputs.region, outputs.pixels)

    def summarize(self, counts: Counts, validation: Counts) -> Scores:
        return class_scores.summarize_events(
            counts["all"], counts["recent"], list(self.class_counts)
        )

    def baselines(
        self, training: Iterable[Examples]
    ) -> dict[str, Callable[[Examples], DriverLogits]]:
        """The paper's baselines have a config of their own."""
        shares = jnp.array(list(self.class_counts.values()), jnp.float32)

        def commonest_class(examples: Examples) -> DriverLogits:
            logits = jnp.broadcast_to(shares, (len(examples["label"]), len(shares)))
            return DriverLogits(logits[:, None, None], logits)

        return {"commonest_class": commonest_class}

    def _class_weights(self) -> Array:
        counts = np.maximum(list(self.class_counts.values()), 1)
        return jnp.asarray((counts.mean() / counts) ** self.settings.class_balance, jnp.float32)


def _painted(batch: Batch) -> Array:
    return jnp.broadcast_to(batch.labels["driver"][:, None, None], batch.inputs.region.shape)
