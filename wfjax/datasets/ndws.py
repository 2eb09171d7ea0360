"""Next Day Wildfire Spread (Huot et al. 2022), from the shards that its authors published."""

import collections
import pathlib
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from google.protobuf.message import DecodeError
from tensorflow_datasets.core.utils.lazy_imports_utils import tensorflow as tf

from wfjax.datasets.builder import (
    SPLITS,
    Builder,
    Estimate,
    Example,
    Recipe,
    mask_tensor,
    raw_tensor,
)
from wfjax.datasets.fire_summary import fire_summary
from wfjax.errors import UserError, require
from wfjax.geo import fire
from wfjax.geo.channels import PREVIOUS_FIRE, Channel, layer_of
from wfjax.progress import progress
from wfjax.settings.wildfire import NdwsSettings
from wfjax.sources.base import FetchCost

TILE_SHAPE = (64, 64)

# Channel: the release's key, and the scale and offset to the catalogue's unit.
_CHANNELS = {
    "elevation": ("elevation", 1, 0),
    "drought": ("pdsi", 1, 0),
    "ndvi": ("NDVI", 1e-4, 0),
    "precipitation": ("pr", 1, 0),
    "humidity": ("sph", 1, 0),
    "wind_direction": ("th", 1, 0),
    "wind_speed": ("vs", 1, 0),
    "min_temperature": ("tmmn", 1, -273.15),
    "max_temperature": ("tmmx", 1, -273.15),
    "erc": ("erc", 1, 0),
    "population": ("population", 1, 0),
    PREVIOUS_FIRE: ("PrevFireMask", 1, 0),
}
_RECORD_BYTES = 13 * 4 * 64 * 64
_SHARD_NAME = re.compile(r"(?!\.).*_(train|eval|test)_\d+\.tfrecords?(\.gz)?", re.IGNORECASE)
_RELEASE_SPLITS = dict(zip(("train", "eval", "test"), SPLITS, strict=True))


class NextDayWildfireSpread(Builder):
    DESCRIPTION = (
        "64 km tiles of terrain, vegetation, weather and one day's fire, with the next day's "
        "fire as the label. Physical units; impossible and filled-in values are NaN. CC BY 4.0."
    )
    CITATION = """@article{huot2022next,
  title={Next Day Wildfire Spread},
  author={Huot, Fantine and Hu, R. Lily and Goyal, Nita and Sankar, Tharun and Ihme, Matthias
          and Chen, Yi-Fan},
  year={2022}
}"""
    SOURCE_EXAMPLES = ("FOLDER_OF_TFRECORD_SHARDS",)
    summary = staticmethod(fire_summary)

    def __init__(self, *, source: str = "", config: Any = None, **tfds_options: Any) -> None:
        require(source, "Pass source=, the folder of Next Day Wildfire Spread shards.")
        self._shards = _find_shards(pathlib.Path(source).expanduser())
        self._counts: dict[str, collections.Counter[str]] = {}
        paths = [path for paths in self._shards.values() for path in paths]
        identity = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
        config = config or Recipe.identified("tiles", NdwsSettings(), "release", identity)
        super().__init__(config=config, **tfds_options)

    def estimate(self) -> Estimate:
        stored_bytes = sum(path.stat().st_size for paths in self._shards.values() for path in paths)
        return Estimate(FetchCost(), stored_bytes // _RECORD_BYTES, self._example_bytes)

    def _channels(self) -> list[Channel]:
        return [Channel(name, layer_of(name).unit) for name in _CHANNELS]

    def _features(self) -> dict[str, Any]:
        return {
            "inputs": {
                c.name: raw_tensor(TILE_SHAPE, np.float16, c.unit) for c in self._channels()
            },
            "label": mask_tensor(TILE_SHAPE, "1 fire, 0 no fire, -1 uncertain"),
        }

    def _provenance(self) -> dict[str, Any]:
        shards = {split: [path.name for path in paths] for split, paths in self._shards.items()}
        return {"splits": self._counts, "shards": shards}

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        self._require_room(self.estimate().examples)
        return {split: self._generate_examples(split) for split in SPLITS}

    def _generate_examples(self, split: str) -> Iterator[tuple[str, Example]]:
        counts = self._counts[split] = collections.Counter()
        for path in progress(self._shards[split], f"Converting {split}", "shards"):
            for record in _records(path):
                example = _example(record, path)
                label = example["label"]
                counts.update(
                    tiles=1,
                    fire_tiles=int((label == fire.FIRE).any()),
                    fire_pixels=int((label == fire.FIRE).sum()),
                    labelled_pixels=int((label != fire.UNCERTAIN).sum()),
                )
                yield str(counts["tiles"]), example
        require(counts, f"The {split} shards are empty. Download them again.")


def _find_shards(folder: pathlib.Path) -> dict[str, list[pathlib.Path]]:
    require(
        folder.is_dir(),
        f"{folder} is not a folder. Unpack Kaggle's fantineh/next-day-wildfire-spread, and give "
        "the folder of its .tfrecord files.",
    )
    # By name without ".gz", so that a shard kept beside its unpacked copy counts once.
    shards: dict[str, dict[str, pathlib.Path]] = {name: {} for name in _RELEASE_SPLITS}
    for path in sorted(folder.iterdir()):
        if match := _SHARD_NAME.fullmatch(path.name):
            shards[match[1].lower()].setdefault(path.name.lower().removesuffix(".gz"), path)
    for name, found in shards.items():
        require(
            found, f"{folder} has no shard named like next_day_wildfire_spread_{name}_00.tfrecord."
        )
    return {_RELEASE_SPLITS[name]: list(found.values()) for name, found in shards.items()}


def _records(path: pathlib.Path) -> Iterator[Any]:
    with path.open("rb") as file:
        compression = "GZIP" if file.read(3) == b"\x1f\x8b\x08" else ""
    try:
        for record in tf.data.TFRecordDataset(str(path), compression).as_numpy_iterator():
            yield tf.train.Example.FromString(record).features.feature
    except (tf.errors.OpError, DecodeError) as error:
        raise UserError(f"{path} is cut short or damaged. Download it again.") from error


def _example(record: Any, path: pathlib.Path) -> Example:
    def tile(key: str) -> np.ndarray:
        values = np.array(record[key].float_list.value, np.float32)
        require(
            values.size == np.prod(TILE_SHAPE),
            f"A record of {path} has {values.size} values of {key}, where Next Day Wildfire "
            "Spread has 64 x 64. Use the published shards.",
        )
        return values.reshape(TILE_SHAPE)

    inputs = {name: tile(key) * scale + offset for name, (key, scale, offset) in _CHANNELS.items()}
    # The export wrote 0 for masked pixels. 0 K shows where, and zeros beside it are fill too.
    filled = (tile("tmmn") == 0) | (tile("tmmx") == 0)
    inputs[PREVIOUS_FIRE][~np.isin(inputs[PREVIOUS_FIRE], (fire.NO_FIRE, fire.FIRE))] = np.nan
    for name, values in inputs.items():
        values[filled & (values == 0)] = np.nan
        inputs[name] = layer_of(name).possible(values).astype(np.float16)
    label = tile("FireMask")
    label[~np.isin(label, (fire.NO_FIRE, fire.FIRE))] = fire.UNCERTAIN
    return {"inputs": inputs, "label": label.astype(np.int8)}
