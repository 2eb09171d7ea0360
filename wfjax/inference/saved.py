"""The saved model: a record in JSON, and weights in safetensors. Neither can run code."""

import dataclasses
import functools
import hashlib
from typing import Any

import flax.traverse_util
import numpy as np
import safetensors.numpy
from etils import epath

from wfjax import files
from wfjax.errors import require
from wfjax.inference.calibration import Calibration
from wfjax.settings.spec import Spec
from wfjax.tasks.assembly import Metadata
from wfjax.training.state import Variables
from wfjax.version import __version__

FORMAT_VERSION = 1
RECORD_NAME = "model.json"


@dataclasses.dataclass(frozen=True)
class SavedModel:
    """`metadata` is the training dataset's: channels, units, statistics and provenance."""

    spec: Spec
    dataset: str
    metadata: Metadata
    step: int
    variables: Variables
    calibration: Calibration | None = None

    @property
    def generated(self) -> bool:
        return bool(self.metadata["source"]["generated"])

    @functools.cached_property
    def weights(self) -> bytes:
        flat = flax.traverse_util.flatten_dict(self.variables, sep="/")
        return safetensors.numpy.save(
            {key: np.array(each, order="C") for key, each in flat.items()}
        )

    def write(self, folder: epath.Path) -> None:
        """Weights are named for their content, so replacing the record replaces the model whole."""
        weights = folder / _weights_name(self.weights)
        record = files.as_json(
            {
                "format_version": FORMAT_VERSION,
                "wfjax_version": __version__,
                "weights": weights.name,
                "step": self.step,
                "calibration": self.calibration and dataclasses.asdict(self.calibration),
                "config": self.spec.as_dict(),
                "dataset": {"name": self.dataset, "metadata": self.metadata},
            }
        )
        files.write_whole(weights, self.weights)
        files.write_json(folder / RECORD_NAME, record | {"checksum": files.digest(record)})
        for path in folder.glob("weights_*.safetensors"):
            if path != weights:
                path.unlink()

    @classmethod
    def read(cls, folder: epath.Path) -> SavedModel:
        remedy = "Restore it from a copy, or write it again with `wfjax evaluate`."
        record: Any = files.read_json(folder / RECORD_NAME)
        damaged = f"{folder / RECORD_NAME} is damaged or has been edited. {remedy}"
        require(isinstance(record, dict) and isinstance(record.get("format_version"), int), damaged)
        files.require_readable(folder, record["format_version"], FORMAT_VERSION)
        require(record.pop("checksum", None) == files.digest(record), damaged)

        path = folder / epath.Path(record["weights"]).name
        weights = path.read_bytes() if path.exists() else b""
        require(_weights_name(weights) == path.name, f"{path} is missing or damaged. {remedy}")
        return cls(
            Spec.from_dict(record["config"]),
            record["dataset"]["name"],
            record["dataset"]["metadata"],
            record["step"],
            flax.traverse_util.unflatten_dict(safetensors.numpy.load(weights), sep="/"),
            record["calibration"] and Calibration(**record["calibration"]),
        )


def _weights_name(content: bytes) -> str:
    return f"weights_{hashlib.sha256(content).hexdigest()[:16]}.safetensors"
