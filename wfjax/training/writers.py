"""A run's curves: metrics.jsonl and TensorBoard."""

import json
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorboardX
from etils import epath

from wfjax import files

METRICS_NAME = "metrics.jsonl"
_FLUSH_INTERVAL_S = 30


def read_metrics(workdir: epath.Path) -> list[dict[str, Any]]:
    path = workdir / METRICS_NAME
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


class MetricsWriter:
    """Drops whatever an earlier attempt logged after `resumed_step`, since it will be repeated."""

    def __init__(self, workdir: epath.Path, resumed_step: int) -> None:
        self._path = workdir / METRICS_NAME
        self._lines = [
            json.dumps(row) for row in read_metrics(workdir) if row["step"] <= resumed_step
        ]
        self._board = tensorboardX.SummaryWriter(str(workdir), purge_step=resumed_step + 1)
        self._flushed_at = time.monotonic()

    def write(self, step: int, scalars: Mapping[str, float | None]) -> None:
        self._lines.append(json.dumps({"step": step, **scalars}, allow_nan=False))
        for name, value in scalars.items():
            if value is not None:
                self._board.add_scalar(name, value, step)
        if time.monotonic() - self._flushed_at > _FLUSH_INTERVAL_S:
            self.flush()

    def write_picture(self, step: int, name: str, picture: np.ndarray) -> None:
        self._board.add_image(name, picture, step, dataformats="HWC")

    def flush(self) -> None:
        """Rewrites the whole file, because object stores cannot append."""
        if self._lines:
            files.write_whole(self._path, "".join(f"{line}\n" for line in self._lines).encode())
        self._board.flush()
        self._flushed_at = time.monotonic()

    def close(self) -> None:
        self.flush()
        self._board.close()


class NoWriter:
    """For every host but the first."""

    def write(self, step: int, scalars: Mapping[str, float | None]) -> None: ...

    def write_picture(self, step: int, name: str, picture: np.ndarray) -> None: ...

    def flush(self) -> None: ...

    def close(self) -> None: ...
