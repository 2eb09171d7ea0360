"""Datasets on disk: building them once, and finding them again."""

import contextlib
import dataclasses
import functools
import io
from collections.abc import Iterator, Sequence
from typing import Any

import filelock
import tensorflow_datasets as tfds
from etils import epath

from wfjax import files
from wfjax.errors import UserError, require
from wfjax.geo.channels import Channel

FORMAT_VERSION = 1

# What a dataset must share with the one that a model was trained on.
_COMPARED = {
    "resolution_m": "Set data.resolution_m to the model's.",
    "image_scale": "Train on imagery from the same kind of source.",
    "classes": "Set data.classes to the model's.",
}


@dataclasses.dataclass(frozen=True)
class Dataset:
    """A built dataset. Reading it needs neither its builder nor its source."""

    path: epath.Path

    @classmethod
    def at(cls, address: str) -> Dataset | None:
        """The dataset whose own folder `address` is, if it is one."""
        if address.startswith(("http://", "https://")):
            return None
        path = files.absolute(address)
        is_dataset = all((path / name).exists() for name in ("dataset_info.json", "metadata.json"))
        return cls(path) if is_dataset else None

    @property
    def name(self) -> str:
        """What `tfds.load` calls it."""
        return "/".join(self.path.parts[-3:-1])

    @functools.cached_property
    def metadata(self) -> dict[str, Any]:
        metadata: dict[str, Any] = files.read_json(self.path / "metadata.json")
        files.require_readable(self.path, metadata["format_version"], FORMAT_VERSION)
        return metadata

    @functools.cached_property
    def info(self) -> tfds.core.DatasetInfo:
        return tfds.builder_from_directory(self.path).info

    @property
    def generated(self) -> bool:
        return bool(self.metadata["source"]["generated"])

    @property
    def channels(self) -> tuple[Channel, ...]:
        return Channel.from_metadata(self.metadata)

    def matches(self, builder_name: str, settings: Any) -> bool:
        wanted = files.as_json(dataclasses.asdict(settings))
        return self.path.parts[-3] == builder_name and self.metadata["settings"] == wanted

    def check_comparable(self, trained_on: dict[str, Any]) -> None:
        """Refuses to feed a model other inputs than those of the dataset that it learnt from."""
        for key, remedy in _COMPARED.items():
            ours, theirs = (
                each.get(key, each["settings"].get(key)) for each in (self.metadata, trained_on)
            )
            require(
                ours == theirs,
                f"The model's {key} is {theirs}, and that of {self.name} is {ours}. {remedy}",
            )
        if (
            "image_scale" not in trained_on
        ):  # Predictors matter only with fusion, which checks them.
            have, need = (
                {f"{each['name']} ({each['unit']})" for each in m["channels"]}
                for m in (self.metadata, trained_on)
            )
            require(
                need <= have,
                f"{self.name} lacks {', '.join(sorted(need - have))}. Check data.channels.",
            )

    @property
    def held_out_splits(self) -> list[str]:
        return [split for split in ("validation", "test") if self.size(split)]

    def size(self, split: str) -> int:
        return int(self.info.splits[split].num_examples) if split in self.info.splits else 0


def find(data_dir: str, name: str, settings: Any) -> list[Dataset]:
    """The datasets that were built with these settings, from any source."""
    found = (epath.Path(data_dir) / name).glob(f"*/{FORMAT_VERSION}.0.0/metadata.json")
    datasets = [Dataset(path.parent) for path in sorted(found)]
    return [dataset for dataset in datasets if dataset.matches(name, settings)]


def build(builder: tfds.core.DatasetBuilder, beam_flags: Sequence[str] | None = None) -> None:
    """Builds on this machine's threads, or with Beam if its flags are given, even none."""
    options = tfds.download.DownloadConfig(try_download_gcs=False)
    if beam_flags is not None:
        options.beam_options, options.beam_runner = _beam_pipeline(beam_flags)
    with _sole_builder(builder.data_path), _without_tfds_chatter():
        builder.download_and_prepare(download_config=options)


def _beam_pipeline(flags: Sequence[str]) -> tuple[Any, Any]:
    try:
        from apache_beam.options.pipeline_options import PipelineOptions
        from apache_beam.runners.portability.fn_api_runner import FnApiRunner
    except ImportError:
        raise UserError(
            "Beam is not installed. In wfjax's folder, run: pip install '.[beam]'"
        ) from None
    options = PipelineOptions(list(flags))
    # Beam's own default runner would download a program.
    return options, options.get_all_options()["runner"] or FnApiRunner()


@contextlib.contextmanager
def _sole_builder(path: epath.Path) -> Iterator[None]:
    """Waits for any other build of a local dataset, then clears what a killed one left."""
    if files.is_remote(path):
        yield
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(path.parent / ".lock"):
        for leftover in path.parent.glob("incomplete.*"):
            leftover.rmtree()
        yield


@contextlib.contextmanager
def _without_tfds_chatter() -> Iterator[None]:
    tfds.disable_progress_bar()
    with contextlib.redirect_stdout(io.StringIO()):
        yield
