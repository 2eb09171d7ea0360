"""The rows that need a dataset: the input pipeline, and a whole `train` command."""

import contextlib
import io
import itertools
import json
import pathlib
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from benchmarks.cases import Case
from benchmarks.timing import Measurement, measure, peak_gb, seconds
from wfjax.datasets.stored import Dataset
from wfjax.experiment import data
from wfjax.experiment.config import ConfigFile, resolve
from wfjax.experiment.inputs import make_pipeline
from wfjax.main import main
from wfjax.settings.spec import Spec

_SEASON = {"source": "demo", "data.start": "2020-07-01", "data.end": "2020-09-30"}
_TIMED_BATCHES = 16
_PEER_SHARDS = 8


def _built(case: Case, scratch: pathlib.Path) -> tuple[Spec, Dataset]:
    source = {} if case.spec.source else _SEASON
    spec = resolve(ConfigFile.find(case.config).load(), case.overrides | source)
    with contextlib.redirect_stdout(io.StringIO()):
        return spec, data.locate(spec, str(scratch), []).built()


def _read(batches: Iterator[object], batch_size: int) -> Measurement:
    return measure(
        lambda: sum(1 for _ in itertools.islice(batches, _TIMED_BATCHES)),
        _TIMED_BATCHES * batch_size,
    )


def pipeline(case: Case, scratch: pathlib.Path) -> Measurement:
    spec, dataset = _built(case, scratch)
    batches = make_pipeline(spec, dataset, dataset.metadata).training(range(100_000))
    return _read(batches, spec.train.batch_size)


def gzip_pipeline(case: Case, scratch: pathlib.Path) -> Measurement:
    """The same tiles as the wildfire authors store theirs, clipped and normalised on the host."""
    spec, dataset = _built(case, scratch)
    tiles = next(make_pipeline(spec, dataset, dataset.metadata).training(range(1)))
    shape = max((each.shape[1:] for each in tiles["inputs"].values()), key=len)
    arrays = tiles["inputs"] | {"label": tiles["label"]}
    paths = [str(scratch / f"{shard}.gz") for shard in range(_PEER_SHARDS)]
    for shard, path in enumerate(paths):
        with tf.io.TFRecordWriter(path, "GZIP") as writer:
            for row in range(shard, len(tiles["label"]), len(paths)):
                record = tf.train.Example()
                for name, each in arrays.items():
                    record.features.feature[name].float_list.value.extend(
                        np.nan_to_num(each[row]).ravel().tolist()
                    )
                for _ in range(4):
                    writer.write(record.SerializeToString())
    features = {
        name: tf.io.FixedLenFeature(each.shape[1:], tf.float32) for name, each in arrays.items()
    }

    def parse(record: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        found = tf.io.parse_single_example(record, features)
        scores = [
            tf.clip_by_value((found[c.name] - c.mean) / c.std, -10, 10) for c in dataset.channels
        ]
        return tf.stack([tf.broadcast_to(each, shape) for each in scores], -1), found["label"]

    auto = tf.data.AUTOTUNE
    records = (
        tf.data.Dataset.from_tensor_slices(paths)
        .repeat()
        .interleave(
            lambda path: tf.data.TFRecordDataset(path, "GZIP"),
            num_parallel_calls=auto,
            deterministic=False,
        )
    )
    batches = records.map(parse, auto).batch(spec.train.batch_size).prefetch(auto)
    return _read(batches.as_numpy_iterator(), spec.train.batch_size)


def train(case: Case, scratch: pathlib.Path) -> Measurement:
    """From a built dataset to the report, with compiling. `steady_rate` is that between the
    first and the last logged step, which still has every evaluation and checkpoint.
    """
    spec, _ = _built(case, scratch)
    workdir = scratch / f"run{len(list(scratch.glob('run*')))}"
    overrides = case.overrides | _SEASON | {"train.steps": case.size}
    flags = [f"--config={case.config}", f"--data_dir={scratch}", f"--workdir={workdir}"]
    with contextlib.redirect_stdout(io.StringIO()):
        elapsed_s = seconds(
            lambda: main(flags + [f"--config.{k}={v}" for k, v in overrides.items()])
        )
    rows = [json.loads(line) for line in (workdir / "metrics.jsonl").read_text().splitlines()]
    events = tf.compat.v1.train.summary_iterator(str(next(workdir.glob("events.*"))))
    first, *_, last = (each for each in events if any(v.tag == "loss" for v in each.summary.value))
    return {
        "rate": case.size * spec.train.batch_size / elapsed_s,
        "peak_gb": peak_gb(),
        "steady_rate": (last.step - first.step)
        * spec.train.batch_size
        / (last.wall_time - first.wall_time),
        "input_wait_share": float(np.mean([row["input_wait_share"] for row in rows[1:]])),
    }
