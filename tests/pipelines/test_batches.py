import shutil

import numpy as np
import pytest
from etils import epath

from tests.support.datasets import build, examples
from wfjax.datasets.stored import Dataset
from wfjax.errors import UserError
from wfjax.pipelines.batches import Pipeline


def pipeline(dataset, *arguments, **options):
    def decode(record, seed):
        example = dataset.info.features.deserialize_example(record)
        return {name: example[name] for name in ("date", "transform")}

    return Pipeline(dataset, decode, *arguments, **options)


@pytest.fixture(scope="module")
def dataset(folder, tmp_path_factory):
    return build(folder, tmp_path_factory.mktemp("data"), tile_size=24, input_days=3)


def names(batch):
    return [
        (date, *transform)
        for date, transform in zip(batch["date"], batch["transform"], strict=True)
    ]


def stored_names(dataset, split):
    return sorted((each["date"], *each["transform"]) for each in examples(dataset, split))


def test_hosts_share_one_global_batch_and_can_start_at_any_step(dataset):
    whole = [names(batch) for batch in pipeline(dataset, 8, seed=3).training(range(30))]
    assert len(whole) == 30 and len(dataset.info.splits["train"].shard_lengths) > 1
    assert sorted({name for batch in whole for name in batch}) == stored_names(dataset, "train")
    halves = (pipeline(dataset, 8, 3, host, 2).training(range(11, 30)) for host in (0, 1))
    assert [names(first) + names(second) for first, second in zip(*halves, strict=True)] == whole[
        11:
    ]


@pytest.mark.parametrize(("batch_size", "hosts"), [(7, 1), (8, 2), (256, 4)])
def test_evaluation_has_each_example_once_and_equal_batches_on_all_hosts(
    dataset, batch_size, hosts
):
    seen = []
    for host in range(hosts):
        batches = list(pipeline(dataset, batch_size, 0, host, hosts).evaluation("train"))
        assert len(batches) == -(-dataset.size("train") // batch_size)
        for batch in batches:
            assert len(batch["weight"]) == batch_size // hosts
            seen += [name for name, real in zip(names(batch), batch["weight"], strict=True) if real]
    assert sorted(seen) == stored_names(dataset, "train")


def test_a_limit_takes_the_first_examples(dataset):
    batches = pipeline(dataset, 8, 0).evaluation("train", limit=11)
    assert np.sum([batch["weight"] for batch in batches]) == 11


def test_a_damaged_shard_is_reported(dataset, tmp_path):
    copy = shutil.copytree(dataset.path, tmp_path / dataset.name / dataset.path.name)
    shard = next(copy.glob("*-test.tfrecord*"))
    shard.write_bytes(shard.read_bytes()[:-100])
    with pytest.raises(UserError, match="damaged"):
        list(pipeline(Dataset(epath.Path(copy)), 8, 0).evaluation("test"))
