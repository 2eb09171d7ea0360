"""From a stored record to an example of fixed shape."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
import tensorflow_datasets as tfds

from wfjax.datasets.stored import Dataset

Examples = dict[str, Any]
# Takes a record and, in training, a seed for TensorFlow's stateless random functions.
Decoder = Callable[[tf.Tensor, tf.Tensor | None], Examples]


def fire_tiles(dataset: Dataset) -> Decoder:
    """As stored. Evaluation gets the date too, if there is one, as the number YYYYMMDD."""
    stored = dataset.info.features
    names = [name for name in ("inputs", "label", "date") if name in stored]
    features = tfds.features.FeaturesDict({name: stored[name] for name in names})

    def decode(record: tf.Tensor, seed: tf.Tensor | None) -> Examples:
        example: Examples = features.deserialize_example(record)
        if (date := example.pop("date", None)) is not None and seed is None:
            example["date"] = tf.strings.to_number(
                tf.strings.regex_replace(date, "-", ""), tf.int32
            )
        return example

    return decode
