"""Batches of NumPy arrays, as they are stored: normalising and augmenting are the device's job."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds

from wfjax.datasets.stored import Dataset
from wfjax.errors import UserError
from wfjax.pipelines.order import Pieces, pieces_between, training_pieces

Examples = dict[str, Any]

# TensorFlow would otherwise take an accelerator's memory before JAX does.
tf.config.set_visible_devices([], "GPU")

_PREFETCH_BATCHES = 2


@dataclasses.dataclass(frozen=True)
class Pipeline:
    """One host's rows of every global batch.

    Attributes:
        features: The top-level features to decode.
    """

    dataset: Dataset
    features: Sequence[str]
    batch_size: int
    seed: int
    host: int = 0
    hosts: int = 1

    @property
    def _rows(self) -> int:
        return self.batch_size // self.hosts

    def training(self, steps: range) -> Iterator[Examples]:
        """The batches of `steps`: the same for any first step and any number of hosts."""
        lengths = self.dataset.info.splits["train"].shard_lengths
        pieces = training_pieces(lengths, self.batch_size, self.seed, steps)
        own_rows = self.host * self._rows + np.arange(self._rows + 1)
        records = self._records("train", pieces, np.searchsorted(pieces.row, own_rows))
        return self._batches(records.map(lambda record: (record, 1.0)))

    def evaluation(self, split: str, limit: int | None = None) -> Iterator[Examples]:
        """Each example of a split once, or the first `limit`. Padding has `weight` 0.

        All hosts get the same number of full batches, even a host with no examples of its own.
        """
        lengths = self.dataset.info.splits[split].shard_lengths
        examples = min(sum(lengths), limit or sum(lengths))
        share = -(-examples // self.batch_size) * self._rows
        own = pieces_between(lengths, self.host * share, min((self.host + 1) * share, examples))
        records = self._records(split, own, [0, len(own.row)]).map(lambda record: (record, 1.0))
        filler = self._records(split, pieces_between(lengths, 0, 1), [0, 1]).cache()
        padding = filler.repeat().map(lambda record: (record, 0.0))
        return self._batches(records.concatenate(padding).take(share))

    def _records(self, split: str, pieces: Pieces, row_starts: Any) -> tf.data.Dataset:
        """Serialised examples, one from each row in turn."""
        paths = tf.constant([str(path) for path in self.dataset.info.splits[split].filepaths])
        table = tf.constant(np.column_stack(pieces[1:]), tf.int64)

        def read_piece(piece: tf.Tensor) -> tf.data.Dataset:
            shard = tf.data.TFRecordDataset(paths[piece[0]], buffer_size=1 << 18)
            return shard.skip(piece[1]).take(piece[2])

        def read_row(start: tf.Tensor, stop: tf.Tensor) -> tf.data.Dataset:
            return tf.data.Dataset.from_tensor_slices(table[start:stop]).flat_map(read_piece)

        return tf.data.Dataset.from_tensor_slices((row_starts[:-1], row_starts[1:])).interleave(
            read_row,
            cycle_length=len(row_starts) - 1,
            num_parallel_calls=tf.data.AUTOTUNE,
            deterministic=True,
        )

    def _batches(self, weighted_records: tf.data.Dataset) -> Iterator[Examples]:
        stored = self.dataset.info.features
        features = tfds.features.FeaturesDict({name: stored[name] for name in self.features})
        batches = weighted_records.map(
            lambda record, weight: features.deserialize_example(record) | {"weight": weight},
            num_parallel_calls=tf.data.AUTOTUNE,
        ).batch(self._rows, drop_remainder=True)
        try:
            yield from batches.prefetch(_PREFETCH_BATCHES).as_numpy_iterator()
        except (tf.errors.DataLossError, tf.errors.NotFoundError) as error:
            raise UserError(
                f"A shard of {self.dataset.path} is damaged or missing. Delete that folder and "
                "build the dataset again."
            ) from error
