"""Fitting and scoring ForestNet's scikit-learn baselines on a driver dataset."""

import itertools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import tensorflow_datasets as tfds

from wfjax.chips.layout import STATISTICS
from wfjax.datasets.stored import Dataset
from wfjax.errors import require
from wfjax.experiment.publication import publish
from wfjax.experiment.run_folder import Outputs, RunFolder
from wfjax.geo.channels import VISIBLE_BANDS
from wfjax.progress import progress
from wfjax.settings.forest import LANDSAT_8_EVENTS_FROM
from wfjax.settings.spec import Spec
from wfjax.tasks import class_scores

# A held-out region's vote is all but settled by this many of its pixels.
_VOTING_PIXELS = 128


class _Split(NamedTuple):
    """Features and the event of each row, by unit. Visible bands come first in a row."""

    rows: dict[str, tuple[np.ndarray, np.ndarray]]
    labels: np.ndarray
    recent: np.ndarray


class BaselineRun:
    def __init__(self, spec: Spec, dataset: Dataset, folder: RunFolder) -> None:
        self._spec, self._dataset, self._folder = spec, dataset, folder
        self._classes = dataset.metadata["classes"]
        self._scores: dict[str, dict[str, Any]] = {split: {} for split in dataset.held_out_splits}

    def train(self, profile: bool = False) -> None:
        """Scores as it goes, since the classifiers are not kept."""
        from wfjax.tasks import driver_baselines  # Slow to import, and only needed here.

        require(jax.process_count() == 1, "The baselines run on one host's CPU. Start only one.")
        self._folder.write_record(self._spec, self._dataset)
        settings = self._spec.model
        splits = {split: self._read(split, _VOTING_PIXELS) for split in self._scores}
        splits["train"] = self._read("train", settings.pixels_per_event)
        visible = {"pixel": len(VISIBLE_BANDS), "region": len(STATISTICS) * len(VISIBLE_BANDS)}
        has_auxiliary = len(self._dataset.metadata["predictors"]) > visible["region"]
        trials = list(
            itertools.product(
                settings.units,
                settings.classifiers,
                ["visible", *["visible + aux"] * has_auxiliary],
            )
        )

        for unit, name, predictors in progress(trials, "Fitting baselines", "models"):
            columns = slice(visible[unit] if predictors == "visible" else None)
            rows = {
                split: driver_baselines.Rows(
                    own.rows[unit][0][:, columns], own.labels[own.rows[unit][1]], own.rows[unit][1]
                )
                for split, own in splits.items()
            }
            classifier, parameters = driver_baselines.fit(name, rows["train"], self._spec.seed)
            for split, scores in self._scores.items():
                predicted = driver_baselines.predict_events(
                    classifier, rows[split], len(self._classes)
                )
                scores[f"{name}/{unit}/{predictors}"] = self._summary(splits[split], predicted) | {
                    "parameters": parameters
                }

    def conclude(self, data_dir: str | None, outputs: Outputs) -> dict[str, Any]:
        """Each split's own scores are those of the classifier that is best on validation."""
        best = max(
            self._scores["validation"],
            key=lambda name: self._scores["validation"][name]["macro_f1"],
        )
        about = {"dataset": self._dataset.name, "generated": self._dataset.generated, "best": best}
        results = about | {
            split: scores[best] | {"baselines": scores} for split, scores in self._scores.items()
        }
        publish(self._spec, self._dataset, results, outputs)
        return results

    def _summary(self, split: _Split, predicted: np.ndarray) -> dict[str, Any]:
        def matrix(chosen: Any) -> np.ndarray:
            labels, guesses = jnp.asarray(split.labels), jnp.asarray(predicted)
            return np.asarray(class_scores.confusion(labels, guesses, chosen, len(self._classes)))

        everything = matrix(np.ones_like(split.recent))
        return class_scores.summarize_events(everything, matrix(split.recent), self._classes)

    def _read(self, split: str, pixels_per_event: int) -> _Split:
        wanted = tfds.decode.PartialDecoding(
            {"inputs": True, "maps": True, "label": True, "year": True}
        )
        examples = tfds.builder_from_directory(self._dataset.path).as_dataset(
            split=split, decoders=wanted
        )
        random = np.random.default_rng(self._spec.seed)
        regions, pixels, labels, years = [], [], [], []
        for example in examples.as_numpy_iterator():
            inputs, maps = example["inputs"], example["maps"]
            rows, cols = random.permutation(np.argwhere(inputs["region"]))[:pixels_per_event].T
            values = inputs["predictors"][len(STATISTICS) * (len(VISIBLE_BANDS) + len(maps)) :]
            pixels.append(
                np.hstack(
                    [
                        inputs["composite"][rows, cols],
                        maps[:, rows, cols].T,
                        np.tile(values, (len(rows), 1)),
                    ]
                )
            )
            regions.append(inputs["predictors"])
            labels.append(example["label"])
            years.append(example["year"])
        events = np.arange(len(labels))
        by_unit = {
            "region": (np.array(regions), events),
            "pixel": (np.concatenate(pixels), events.repeat([len(each) for each in pixels])),
        }
        return _Split(by_unit, np.array(labels), np.array(years) >= LANDSAT_8_EVENTS_FROM)
