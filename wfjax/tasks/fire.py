"""Fire or no fire, for each pixel (Huot et al. 2020, section 3.3)."""

import dataclasses
from collections.abc import Iterable

import jax
import jax.numpy as jnp
import optax
from jaxtyping import PRNGKeyArray

from wfjax.geo import fire
from wfjax.geo.channels import Channel
from wfjax.geo.layers import Kind
from wfjax.settings.wildfire import FireTaskSettings
from wfjax.tasks import binary_scores, encoding, fire_baselines
from wfjax.tasks.fire_baselines import Logits, Predictor
from wfjax.tasks.pictures import PICTURED_TILES, contact_sheet
from wfjax.tasks.symmetry import Symmetry
from wfjax.tasks.task import Batch, Counts, Examples, Loss, Picture, Scores

_IGNORED_GREY = 0.35


@dataclasses.dataclass(frozen=True)
class FireTask:
    channels: tuple[Channel, ...]
    settings: FireTaskSettings = dataclasses.field(default_factory=FireTaskSettings)

    selection_score = "roc_auc"

    def prepare(self, examples: Examples, key: PRNGKeyArray | None = None) -> Batch:
        inputs, label, noise_key = examples["inputs"], examples["label"], None
        if key is not None:
            symmetry_key, noise_key = jax.random.split(key)
            flips, rotations = self.settings.flips, self.settings.rotations
            if flips or rotations:
                symmetry = Symmetry.draw(symmetry_key, len(label), flips, rotations)
                inputs, label = jax.tree.map(symmetry.move, (inputs, label))
                directions = (c.name for c in self.channels if c.kind is Kind.DIRECTION)
                inputs |= {name: symmetry.turn(inputs[name]) for name in directions}
        valid = (label != fire.UNCERTAIN) & encoding.has_weather(inputs, self.channels)
        return Batch(
            inputs=encoding.encode(inputs, self.channels, self.settings.noise_std, noise_key),
            labels=label == fire.FIRE,
            weights=valid * examples["weight"][:, None, None],
        )

    def loss(self, outputs: Logits, batch: Batch) -> Loss:
        """Cross-entropy, with fire weighted up, over the number of valid pixels."""
        entropy = optax.sigmoid_binary_cross_entropy(outputs, batch.labels)
        emphasis = jnp.where(batch.labels, self.settings.fire_weight, 1.0)
        return Loss((entropy * emphasis * batch.weights).sum(), batch.weights.sum())

    def count(self, outputs: Logits, batch: Batch) -> Counts:
        return {"histogram": binary_scores.histogram(outputs, batch.labels, batch.weights > 0)}

    def picture(self, outputs: Logits, batch: Batch) -> Picture:
        """The tiles with most fire: labels above, probabilities below, on a square root scale."""
        fire_pixels = (batch.labels * batch.weights).sum((1, 2))
        shown = jnp.argsort(-fire_pixels)[:PICTURED_TILES]
        heat = jnp.stack([batch.labels[shown], jnp.sqrt(jax.nn.sigmoid(outputs[shown]))])
        colours = (3 * heat[..., None] - jnp.array([0, 1, 2.5])).clip(0, 1)
        labels = jnp.where(batch.weights[shown, ..., None] > 0, colours[0], _IGNORED_GREY)
        return contact_sheet([labels, colours[1]])

    def summarize(self, counts: Counts, validation: Counts) -> Scores:
        return binary_scores.summarize(counts["histogram"], validation["histogram"])

    def baselines(self, training: Iterable[Examples]) -> dict[str, Predictor]:
        logistic = fire_baselines.logistic_regression(
            self.prepare, training, self.settings.fire_weight
        )
        return {"logistic_regression": logistic} | fire_baselines.single_channel_baselines(
            self.channels
        )
