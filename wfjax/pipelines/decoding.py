"""From a stored record to an example of fixed shape."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
import tensorflow_datasets as tfds

from wfjax.datasets.stored import Dataset

Examples = dict[str, Any]
# Takes a record and, in training, a seed for TensorFlow's stateless random functions.
Decoder = Callable[[tf.Tensor, tf.Tensor | None], Examples]


def as_stored(dataset: Dataset, names: Sequence[str]) -> Decoder:
    """Decodes some top-level features, and skips the rest."""
    features = tfds.features.FeaturesDict({name: dataset.info.features[name] for name in names})
    return lambda record, seed: features.deserialize_example(record)
