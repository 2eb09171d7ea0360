"""What all of wfjax's TFDS builders share: identity, sharding and metadata."""

import abc
import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
import tensorflow_datasets as tfds
from tensorflow_datasets.core.utils import shard_utils

import wfjax
from wfjax import files
from wfjax.datasets.statistics import channel_statistics
from wfjax.datasets.stored import FORMAT_VERSION
from wfjax.geo.channels import Channel

Example = dict[str, Any]

SPLITS = ("train", "validation", "test")

_MIN_SHARDS = 128
_SHARD_BYTES = 1 << 26
# Examples are stored shuffled, so the first ones are a random sample.
_STATISTICS_EXAMPLES = 4096


class _SmallShards(shard_utils.ShardConfig):
    """Training reshuffles by reordering shards, and resumes by skipping part of one."""

    def get_number_shards(
        self, total_size: int, num_examples: int, uses_precise_sharding: bool = True
    ) -> int:
        return self.num_shards or min(num_examples, max(_MIN_SHARDS, total_size // _SHARD_BYTES))


class _SmallShardsDownload(tfds.download.DownloadConfig):
    """TFDS 4.9.10 ignores its own `min_shard_size` and `max_shard_size`."""

    def get_shard_config(self) -> shard_utils.ShardConfig:
        return _SmallShards(self.num_shards)


@dataclasses.dataclass(eq=False, kw_only=True)
class Recipe(tfds.core.BuilderConfig):
    """Everything that decides a dataset's content.

    Attributes:
        settings: A config's `data` section, as one of `wfjax.settings`' dataclasses.
        source: The `kind` of source, whether it is `generated`, and its `fingerprint`.
    """

    settings: Any
    source: dict[str, Any]

    @classmethod
    def identified(
        cls, prefix: str, settings: Any, kind: str, identity: Any, generated: bool = False
    ) -> Self:
        """Names a recipe after its content, since TFDS reuses whatever has the same name."""
        source = {"kind": kind, "generated": generated, "fingerprint": files.digest(identity)}
        name = f"{prefix}_{kind}_{files.digest([dataclasses.asdict(settings), source])}"
        return cls(name=name, settings=settings, source=source)


class Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):
    """A dataset whose examples have a dictionary of named `inputs`, and a `label`."""

    VERSION = tfds.core.Version(f"{FORMAT_VERSION}.0.0")
    DESCRIPTION: ClassVar[str]
    CITATION: ClassVar[str]
    # Ways to fill in `--source`, for the user who gave none.
    SOURCE_EXAMPLES: ClassVar[tuple[str, ...]]

    @classmethod
    @abc.abstractmethod
    def from_source(cls, source: str, settings: Any, data_dir: str) -> Self:
        """A builder for what `--source` names."""

    @abc.abstractmethod
    def _channels(self) -> list[Channel]:
        """The inputs, in order."""

    @abc.abstractmethod
    def _features(self) -> dict[str, Any]: ...

    @abc.abstractmethod
    def _provenance(self) -> dict[str, Any]:
        """Metadata about the examples just written, with counts under `splits`."""

    @staticmethod
    @abc.abstractmethod
    def summary(metadata: dict[str, Any]) -> str:
        """A few lines for the user who has just built the dataset."""

    def _info(self) -> tfds.core.DatasetInfo:
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.DESCRIPTION,
            citation=self.CITATION,
            features=tfds.features.FeaturesDict(self._features()),
            supervised_keys=("inputs", "label"),
            metadata=tfds.core.MetadataDict(),
        )

    def _download_and_prepare(
        self, dl_manager: tfds.download.DownloadManager, download_config: Any
    ) -> None:
        super()._download_and_prepare(dl_manager, _SmallShardsDownload(**vars(download_config)))
        sample = itertools.islice(self._written("train"), _STATISTICS_EXAMPLES)
        channels = channel_statistics(self._channels(), (each["inputs"] for each in sample))
        metadata = {
            "format_version": FORMAT_VERSION,
            "wfjax_version": wfjax.__version__,
            "settings": dataclasses.asdict(self.builder_config.settings),
            "source": self.builder_config.source,
            "channels": [dataclasses.asdict(channel) for channel in channels],
        }
        self.info.metadata.update(files.as_json(metadata | self._provenance()))

    def _written(self, split: str) -> Iterator[Example]:
        reader = tfds.core.file_adapters.ADAPTER_FOR_FORMAT[self.info.file_format]
        for path in self.info.splits[split].filepaths:
            for record in reader.make_tf_data(str(path)).as_numpy_iterator():
                yield self.info.features.deserialize_example_np(record)


def raw_tensor(shape: tuple[int | None, ...], dtype: type, doc: str) -> tfds.features.Tensor:
    """Stored as plain bytes: inflating them would cost more than reading them."""
    return tfds.features.Tensor(shape=shape, dtype=dtype, encoding="bytes", doc=doc)


def mask_tensor(shape: tuple[int | None, ...], doc: str) -> tfds.features.Tensor:
    return tfds.features.Tensor(shape=shape, dtype=np.int8, encoding="zlib", doc=doc)
