"""What all of wfjax's TFDS builders share: identity, sharding and metadata."""

import abc
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import tensorflow_datasets as tfds
from etils import epath
from tensorflow_datasets.core.utils import shard_utils
from tensorflow_datasets.core.utils.lazy_imports_utils import tensorflow as tf

from wfjax import files
from wfjax.datasets.statistics import channel_statistics
from wfjax.datasets.stored import FORMAT_VERSION
from wfjax.geo.channels import Channel
from wfjax.progress import progress
from wfjax.settings.spec import Spec
from wfjax.sources.base import FetchCost
from wfjax.threads import map_ahead
from wfjax.version import __version__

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


@dataclasses.dataclass(frozen=True)
class Estimate:
    """`examples` is a guess where it depends on pixels that are not read yet."""

    fetch: FetchCost
    examples: int
    example_bytes: int


class Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A dataset whose examples have a dictionary of named `inputs`, and a `label`."""

    VERSION = tfds.core.Version(f"{FORMAT_VERSION}.0.0")
    DESCRIPTION: ClassVar[str]
    CITATION: ClassVar[str]
    # Ways to fill in `--source`, for the user who gave none.
    SOURCE_EXAMPLES: ClassVar[tuple[str, ...]]

    @classmethod
    def from_spec(cls, spec: Spec, data_dir: str) -> Self:
        """A builder for a config's `data`, `source` and `events`."""
        given = {"settings": dataclasses.asdict(spec.data), "events": spec.events}
        options = {name: value for name, value in given.items() if value}
        return cls(source=spec.source, data_dir=data_dir, **options)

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

    @abc.abstractmethod
    def estimate(self) -> Estimate:
        """What a build would take, without fetching any pixels."""

    def _channel_values(self, example: Example) -> Mapping[str, np.ndarray]:
        values: Mapping[str, np.ndarray] = example["inputs"]
        return values

    @property
    def _example_bytes(self) -> int:
        """The size before any compression, counting one item for each sequence."""
        tensors = tf.nest.flatten(self.info.features.get_tensor_info())
        return sum(
            math.prod(filter(None, each.shape)) * np.dtype(each.np_dtype).itemsize
            for each in tensors
        )

    def _require_room(self, examples: int) -> None:
        files.require_space(
            epath.Path(self.data_dir_root),
            examples * self._example_bytes,
            f"A dataset of {examples:,} examples",
            "Use another --data_dir, or ask for fewer examples. What was fetched is kept.",
        )

    def _spread(
        self,
        make: Callable[[Any], list[tuple[str, Example]]],
        jobs: Iterable[Any],
        split: str,
        examples: int,
    ) -> Any:
        """Runs `make` on every job: on threads, or as a Beam pipeline if the user asked for one."""
        if self._uses_beam:
            import apache_beam as beam

            return beam.Create(list(jobs)) | beam.FlatMap(make)

        def made() -> Iterator[tuple[str, Example]]:
            found = itertools.chain.from_iterable(map_ahead(make, jobs))
            yield from progress(found, f"Writing {split}", "examples", total=examples)

        return made()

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
        self._uses_beam = bool(download_config.beam_runner or download_config.beam_options)
        super()._download_and_prepare(dl_manager, _SmallShardsDownload(**vars(download_config)))
        first_split = next(split for split in SPLITS if split in self.info.splits)
        sample = itertools.islice(self._written(first_split), _STATISTICS_EXAMPLES)
        channels = channel_statistics(self._channels(), map(self._channel_values, sample))
        metadata = {
            "format_version": FORMAT_VERSION,
            "wfjax_version": __version__,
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
