"""A run's folder, and the record that ties it to one config and one dataset."""

import contextlib
import dataclasses
import importlib.metadata
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import filelock
from etils import epath

from wfjax import files
from wfjax.errors import UserError, require
from wfjax.experiment.config import flatten
from wfjax.settings.spec import Spec
from wfjax.version import __version__

if TYPE_CHECKING:
    from wfjax.datasets.stored import Dataset

FORMAT_VERSION = 1

_PACKAGES = (
    "jax",
    "jaxlib",
    "flax",
    "optax",
    "orbax-checkpoint",
    "tensorflow-datasets",
    "earthengine-api",
    "numpy",
)
_OUTPUTS = ("checkpoints/*", "metrics.jsonl", "results.json", "report.html", "model/*", "map.*")
# What may change when a run is resumed.
_FREE_KEYS = {
    "source",
    "events",
    "train.steps",
    "train.epochs",
    "train.precision",
    "train.micro_batches",
    "model.rematerialize",
    "task.map_megapixels",
    "train.evaluate_every_steps",
    "train.log_every_steps",
    "train.checkpoint_every_steps",
}


def package_versions() -> dict[str, str]:
    return {"wfjax": __version__} | {name: importlib.metadata.version(name) for name in _PACKAGES}


class Outputs(NamedTuple):
    results: epath.Path
    report: epath.Path


@dataclasses.dataclass(frozen=True)
class RunFolder:
    path: epath.Path

    @classmethod
    def at(cls, workdir: str) -> RunFolder:
        return cls(files.absolute(workdir))

    @property
    def checkpoints(self) -> epath.Path:
        return self.path / "checkpoints"

    @property
    def pretraining(self) -> RunFolder:
        return RunFolder(self.path / "pretraining")

    @property
    def results(self) -> epath.Path:
        return self.outputs().results

    @property
    def model(self) -> epath.Path:
        return self.path / "model"

    @property
    def map(self) -> epath.Path:
        return self.path / "map.tif"

    @property
    def _record(self) -> epath.Path:
        return self.path / "config.json"

    def outputs(self, other_dataset: str = "") -> Outputs:
        """Scores on another dataset than the run's own are kept apart."""
        ending = f"_{other_dataset}" if other_dataset else ""
        return Outputs(self.path / f"results{ending}.json", self.path / f"report{ending}.html")

    def written(self, outputs: Outputs) -> dict[str, epath.Path]:
        """What to tell the user about, where it exists."""
        found = {"Results": outputs.results, "Model": self.model, "Report": outputs.report}
        return found | ({"Map": self.map} if outputs == self.outputs() else {})

    def read_record(self) -> dict[str, Any]:
        require(self._record.exists(), f"{self.path} holds no run. Give the --workdir of `train`.")
        record: dict[str, Any] = files.read_json(self._record)
        require(
            isinstance(record, dict) and {"format_version", "config", "dataset"} <= record.keys(),
            f"{self._record} was not written by wfjax. Use another --workdir.",
        )
        files.require_readable(self.path, record["format_version"], FORMAT_VERSION)
        return record

    def write_record(self, spec: Spec, dataset: "Dataset") -> None:
        record = {
            "format_version": FORMAT_VERSION,
            "config": spec.as_dict(),
            "dataset": {"name": dataset.name, "path": dataset.path, "metadata": dataset.metadata},
            "versions": package_versions(),
        }
        files.write_json(self._record, files.as_json(record))

    def started_dataset(self) -> str:
        """The dataset that a run here has trained on; empty if there is nothing to lose."""
        has_outputs = any(next(self.path.glob(pattern), None) for pattern in _OUTPUTS)
        if not self._record.exists():
            require(not has_outputs, f"{self.path} holds other results. Use another --workdir.")
            return ""
        name: str = self.read_record()["dataset"]["name"]
        return name if has_outputs else ""

    def is_finished(self, spec: Spec, training_examples: int) -> bool:
        """Whether there are results, of a run as long as `spec` asks for.

        `evaluate` writes results for an interrupted run too, so the log has the last word. With no
        log, as for the baselines, the recorded config has.
        """
        from wfjax.training.writers import read_metrics

        def length(of: Spec) -> int:
            return of.train.resolved(training_examples).steps

        if not self.results.exists():
            return False
        log = read_metrics(self.path)
        return length(spec) == (log[-1]["step"] if log else length(self._recorded_spec()))

    def _recorded_spec(self) -> Spec:
        return Spec.from_dict(self.read_record()["config"])

    def check_resumable(self, spec: Spec, dataset_name: str | None = None) -> None:
        if not (started := self.started_dataset()):
            return
        old = flatten(self._recorded_spec().as_dict()) | {"dataset": started}
        new = flatten(spec.as_dict()) | {"dataset": dataset_name or started}
        changes = [
            f"\n  {key}: {old.get(key, 'unset')} there, {new.get(key, 'unset')} now"
            for key in old | new
            if key not in _FREE_KEYS and old.get(key) != new.get(key)
        ]
        require(
            not changes,
            f"{self.path} holds a different run. Use another --workdir.{''.join(changes)}",
        )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes out of a local folder. The lock ends with the process."""
        if files.is_remote(self.path):
            yield
            return
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(f"Another run is using {self.path}. Use another --workdir.") from None
        with lock:
            yield
