"""Batches of NumPy arrays, as they are stored: normalising and augmenting are the device's job."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from wfjax.datasets.stored import Dataset
from wfjax.errors import UserError
from wfjax.pipelines.decoding import Decoder, Examples
from wfjax.pipelines.order import Pieces, pieces_between, training_pieces

# TensorFlow would otherwise take an accelerator's memory before JAX does.
tf.config.set_visible_devices([], "GPU")

_PREFETCH_BATCHES = 2


@dataclasses.dataclass(frozen=True)
class Pipeline:
    """One host's rows of every global batch. Evaluation's are the size of a micro-batch."""

    dataset: Dataset
    decode: Decoder
    batch_size: int
    seed: int
    host: int = 0
    hosts: int = 1
    micro_batches: int = 1
    # Tracing a pipeline takes as long as scoring a small split.
    _evaluations: dict[tuple[str, int | None], tf.data.Dataset] = dataclasses.field(
        default_factory=dict, init=False
    )

    @property
    def _rows(self) -> int:
        return self.batch_size // self.hosts

    def training(self, steps: range) -> Iterator[Examples]:
        """The batches of `steps`: the same for any first step and any number of hosts."""
        lengths = self.dataset.info.splits["train"].shard_lengths
        pieces = training_pieces(lengths, self.batch_size, self.seed, steps)
        own_rows = self.host * self._rows + np.arange(self._rows + 1)
        records = self._records("train", pieces, np.searchsorted(pieces.row, own_rows))

        def decode(index: tf.Tensor, record: tf.Tensor) -> Examples:
            step, row = steps.start + index // self._rows, own_rows[0] + index % self._rows
            seed = tf.stack([tf.constant(self.seed, tf.int64), step * self.batch_size + row])
            return self.decode(record, seed) | {"weight": 1.0}

        return self._read(_batched(records.enumerate(), decode, self._rows))

    def evaluation(self, split: str, limit: int | None = None) -> Iterator[Examples]:
        """Each example of a split once, or the first `limit`. Padding has `weight` 0.

        All hosts get the same number of full batches, even a host with no examples of its own.
        """
        if (split, limit) not in self._evaluations:
            self._evaluations[split, limit] = self._evaluation(split, limit)
        return self._read(self._evaluations[split, limit])

    def _evaluation(self, split: str, limit: int | None) -> tf.data.Dataset:
        lengths = self.dataset.info.splits[split].shard_lengths
        examples = min(sum(lengths), limit or sum(lengths))
        rows = self._rows // self.micro_batches
        share = -(-examples // (rows * self.hosts)) * rows
        own = pieces_between(lengths, self.host * share, min((self.host + 1) * share, examples))
        records = self._records(split, own, [0, len(own.row)]).map(lambda record: (record, 1.0))
        first = self._records(split, pieces_between(lengths, 0, 1), [0, 1])
        padding = first.flat_map(
            lambda record: tf.data.Dataset.from_tensors((record, 0.0)).repeat()
        )
        return _batched(
            records.concatenate(padding).take(share),
            lambda record, weight: self.decode(record, None) | {"weight": weight},
            rows,
        )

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

    def _read(self, batches: tf.data.Dataset) -> Iterator[Examples]:
        try:
            yield from batches.as_numpy_iterator()
        except (tf.errors.DataLossError, tf.errors.NotFoundError) as error:
            raise UserError(
                f"A shard of {self.dataset.path} is damaged or missing. Delete that folder and "
                "build the dataset again."
            ) from error


def _batched(items: tf.data.Dataset, decode: Callable[..., Examples], rows: int) -> tf.data.Dataset:
    examples = items.map(decode, num_parallel_calls=tf.data.AUTOTUNE)
    return examples.batch(rows, drop_remainder=True).prefetch(_PREFETCH_BATCHES)
