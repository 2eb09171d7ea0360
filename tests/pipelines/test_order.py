import numpy as np
import pytest

from wfjax.pipelines.order import training_pieces


def batches(lengths, batch_size, steps, seed=0):
    """Example numbers as [step, row]."""
    pieces = training_pieces(lengths, batch_size, seed, steps)
    assert (pieces.skip + pieces.take <= np.asarray(lengths)[pieces.shard]).all()
    starts = (np.cumsum(lengths) - lengths)[pieces.shard] + pieces.skip
    rows = [[] for _ in range(batch_size)]
    for row, start, take in zip(pieces.row, starts, pieces.take, strict=True):
        rows[row] += range(start, start + take)
    return np.array(rows).T


@pytest.mark.parametrize("seed", range(40))
def test_any_range_of_steps_is_a_slice_of_the_whole_run(seed):
    random = np.random.default_rng(seed)
    lengths = random.integers(1, 12, random.integers(1, 20))
    batch_size = int(random.integers(1, 17))
    start, stop = np.sort(random.choice(61, 2, replace=False))
    whole = batches(lengths, batch_size, range(60))
    assert whole.shape == (60, batch_size)
    np.testing.assert_array_equal(
        batches(lengths, batch_size, range(start, stop)), whole[start:stop]
    )


def test_an_epoch_holds_each_example_once_in_an_order_of_its_own():
    first, second = batches([3] * 32, 8, range(24)).reshape(2, -1)
    assert sorted(first) == sorted(second) == list(range(96))
    assert (first != second).mean() > 0.8
    assert (first != batches([3] * 32, 8, range(12), seed=1).ravel()).mean() > 0.8


def test_no_example_is_favoured_when_nothing_divides_evenly():
    counts = np.bincount(batches([5, 4, 5, 3, 6], 4, range(500)).ravel())
    assert len(counts) == 23 and np.ptp(counts) <= 1
