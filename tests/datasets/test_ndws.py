import numpy as np
import pytest
import tensorflow as tf

from tests.support.datasets import examples
from wfjax.datasets import NextDayWildfireSpread, stored
from wfjax.errors import UserError

VALUES = {
    "elevation": 800, "pdsi": -2, "NDVI": 5000, "pr": 1, "sph": 0.005, "th": 200, "tmmn": 283.15,
    "tmmx": 303.15, "vs": 3, "erc": 60, "population": 12, "PrevFireMask": 0, "FireMask": 0,
}  # fmt: skip


def write_shards(folder, compression="", size=4096, splits=("train", "eval", "test")):
    tiles = {key: np.full(size, value, np.float32) for key, value in VALUES.items()}
    for values in tiles.values():
        values[0] = 0
    tiles["th"][1], tiles["tmmx"][2], tiles["vs"][3], tiles["pr"][4] = -505_870, 1230, -5, -0.2
    tiles["FireMask"][5:7] = tiles["PrevFireMask"][5:7] = 1, -1
    example = tf.train.Example()
    for key, values in tiles.items():
        example.features.feature[key].float_list.value.extend(values)
    folder.mkdir()
    for split in splits:
        path = folder / f"next_day_wildfire_spread_{split}_00.tfrecord"
        with tf.io.TFRecordWriter(str(path), compression) as writer:
            for _ in range(2):
                writer.write(example.SerializeToString())
    return folder


def build(folder):
    builder = NextDayWildfireSpread(source=str(folder), data_dir=folder.parent / "data")
    stored.build(builder)
    return stored.Dataset(builder.data_path)


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_units_are_physical_and_impossible_values_missing(tmp_path, compression):
    dataset = build(write_shards(tmp_path / "shards", compression))
    assert [dataset.size(split) for split in ("train", "validation", "test")] == [2, 2, 2]
    example = examples(dataset)[0]
    inputs = {name: values.ravel() for name, values in example["inputs"].items()}
    missing = {name: np.flatnonzero(np.isnan(values)).tolist() for name, values in inputs.items()}
    assert missing == {name: [0] for name in inputs} | {
        "wind_direction": [0, 1],
        "max_temperature": [0, 2],
        "wind_speed": [0, 3],
        "previous_fire": [0, 6],
    }
    assert (inputs["ndvi"][9], inputs["max_temperature"][9], inputs["precipitation"][4]) == (
        0.5,
        30,
        0,
    )
    assert example["label"].ravel()[4:7].tolist() == [0, 1, -1]


def test_bad_shards_are_named(tmp_path):
    with pytest.raises(UserError, match=r"no shard named like .*_eval_00"):
        build(write_shards(tmp_path / "no eval", splits=("train", "test")))
    with pytest.raises(UserError, match="100 values of elevation"):
        build(write_shards(tmp_path / "small", size=100))
    shard = next(write_shards(tmp_path / "cut").glob("*test*"))
    shard.write_bytes(shard.read_bytes()[:-500])
    with pytest.raises(UserError, match=f"{shard.name} is cut short"):
        build(shard.parent)
