"""Which records make up each training step, as a function of the seed and the step alone.

TFDS stores examples shuffled, in many small shards. An epoch is those shards in an order drawn
from the seed and the epoch, and epochs end to end make one endless sequence. That sequence is cut
into runs of `examples // batch_size`, which are dealt in turn to the rows of the batch. So each
row reads files front to back, any host can read any rows, and a resumed run skips at most one
shard a row.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

Column = Int[np.ndarray, " pieces"]


class Pieces(NamedTuple):
    """Consecutive records of shards, grouped by row, in the order in which the row reads them."""

    row: Column
    shard: Column
    skip: Column
    take: Column


def training_pieces(
    shard_lengths: Sequence[int], batch_size: int, seed: int, steps: range
) -> Pieces:
    """What each row of the global batch reads during `steps`."""
    lengths = np.asarray(shard_lengths)
    examples = int(lengths.sum())
    run = max(examples // batch_size, 1)
    first_run, last_run = steps.start // run * batch_size, -(-steps.stop // run) * batch_size
    epochs = range(first_run * run // examples, -(-last_run * run // examples))
    shards = np.concatenate(
        [np.random.default_rng([seed, epoch]).permutation(len(lengths)) for epoch in epochs]
    )
    shard_starts = epochs.start * examples + np.cumsum(lengths[shards]) - lengths[shards]

    # A piece ends wherever a shard does, a run does, or `steps` start or stop within a run.
    run_starts = np.arange(first_run, last_run + 1) * run
    starts_and_stops = [
        run_starts[:batch_size] + steps.start % run,
        run_starts[-batch_size - 1 : -1] + steps.stop % run,
    ]
    cuts = np.unique(np.concatenate([shard_starts, run_starts, *starts_and_stops]))
    starts, takes = cuts[:-1], np.diff(cuts)
    turn, row = np.divmod(starts // run, batch_size)
    step = turn * run + starts % run
    wanted = np.flatnonzero((step >= steps.start) & (step < steps.stop))
    wanted = wanted[np.argsort(row[wanted], kind="stable")]
    holder = np.searchsorted(shard_starts, starts[wanted], side="right") - 1
    return Pieces(row[wanted], shards[holder], starts[wanted] - shard_starts[holder], takes[wanted])


def pieces_between(shard_lengths: Sequence[int], start: int, stop: int) -> Pieces:
    """The records from `start` up to `stop`, in stored order, as one row."""
    ends = np.cumsum(shard_lengths)
    starts = ends - shard_lengths
    first, last = np.maximum(starts, start), np.minimum(ends, stop)
    shard = np.flatnonzero(first < last)
    return Pieces(np.zeros_like(shard), shard, (first - starts)[shard], (last - first)[shard])
