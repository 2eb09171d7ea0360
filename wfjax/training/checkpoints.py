"""The latest checkpoints and the best one, kept by Orbax."""

import contextlib
import functools
import math
import uuid
from collections.abc import Iterator
from types import TracebackType
from typing import Any, Self

import jax
import numpy as np
import orbax.checkpoint.experimental.v1 as ocp
from etils import epath

from wfjax import files
from wfjax.errors import NewerFormatError, UserError
from wfjax.progress import say
from wfjax.training import hosts
from wfjax.training.state import TrainState

FORMAT_VERSION = 1

_LATEST_KEPT = 2
_RECORDS = ("_CHECKPOINT_METADATA", "metrics/metrics")


def _score(metrics: Any) -> float:
    return -math.inf if metrics["score"] is None else float(metrics["score"])


def _check_records(directory: epath.Path, writing: bool) -> None:
    """Orbax cannot open a series in which any step's records are damaged."""
    steps = [path for path in directory.glob("*") if path.name.isdigit()]
    for step in steps:
        try:
            for record in filter(lambda path: path.exists(), (step / name for name in _RECORDS)):
                files.read_json(record)
        except UserError:
            if not writing or not any(other.exists() for other in steps if other != step):
                raise
            _set_aside(step)


def _set_aside(step: epath.Path) -> None:
    kept = step.parent.parent / f"damaged_checkpoint_{step.name}_{uuid.uuid4().hex[:6]}"
    step.rename(kept)
    say(f"The checkpoint of step {step.name} is damaged, and is now in {kept}.")


class Checkpoints:
    """The best is one of the same series as the latest, so the two can never disagree."""

    def __init__(self, directory: epath.Path, *, writing: bool = False) -> None:
        """Only the writer may clear away what a killed save has left."""
        hosts.on_leader(functools.partial(_check_records, directory, writing))
        policies = ocp.training.preservation_policies
        best = policies.BestN(get_metric_fn=_score, n=1, keep_checkpoints_without_metrics=False)
        self._checkpointer = ocp.training.Checkpointer(
            directory,
            cleanup_tmp_directories=writing,
            preservation_policy=policies.AnyPreservationPolicy(
                [policies.LatestN(_LATEST_KEPT), best]
            ),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        with self._saving():
            self._checkpointer.close()

    @property
    def latest_step(self) -> int | None:
        latest = self._checkpointer.latest
        return int(latest.step) if latest else None

    @property
    def best_step(self) -> int | None:
        """The last of the highest-scoring steps; the latest if none has been scored."""
        self._checkpointer.wait()
        scored = [
            (_score(each.metrics), each.step)
            for each in self._checkpointer.checkpoints
            if each.metrics
        ]
        return int(max(scored)[1]) if scored else self.latest_step

    def save(
        self, step: int, state: TrainState, metrics: dict[str, float | None] | None = None
    ) -> None:
        """Returns once the state is copied from the devices. Writing goes on in the background."""
        with self._saving():
            self._checkpointer.save_async(
                step,
                state,
                metrics=metrics,
                custom_metadata={"format_version": FORMAT_VERSION},
                force=True,
            )

    def resume(self, like: TrainState) -> TrainState | None:
        """The latest state that can be read. Damaged ones after it are set aside, not deleted."""
        steps = [int(each.step) for each in reversed(self._checkpointer.checkpoints)]
        for step in steps:
            try:
                state = self.load(step, like)
            except UserError as error:
                if step == steps[-1] or isinstance(error, NewerFormatError):
                    raise
                continue
            for damaged in steps[: steps.index(step)]:
                hosts.on_leader(
                    functools.partial(_set_aside, self._checkpointer.directory / str(damaged))
                )
                self._checkpointer.reload()
            return state
        return None

    @contextlib.contextmanager
    def _saving(self) -> Iterator[None]:
        """A failure in the background surfaces at the next save, or at the end."""
        try:
            yield
        except Exception as error:
            raise UserError(
                f"Could not save a checkpoint in {self._checkpointer.directory} "
                f"({str(error)[:200]}). Earlier ones are kept. Check the free space, and run again."
            ) from error

    def load_as_arrays(self, step: int) -> dict[str, Any]:
        """A state's fields as NumPy arrays, for a reader that does not have its model."""
        stored = self._checkpointer.metadata(step).metadata
        return self.load(step, jax.tree.map(lambda each: np.empty(each.shape, each.dtype), stored))

    def load[T](self, step: int, like: T) -> T:
        """Restores onto the shardings of `like`, whatever devices the checkpoint came from."""
        try:
            about: Any = self._checkpointer.metadata(step).custom_metadata
            files.require_readable(
                self._checkpointer.directory, about["format_version"], FORMAT_VERSION
            )
            state: T = self._checkpointer.load(step, like)
        except NewerFormatError:
            raise
        except Exception as error:  # Orbax and TensorStore report damage in many ways.
            path = self._checkpointer.directory / str(step)
            raise UserError(
                f"The checkpoint {path} cannot be read ({str(error)[:200]}). Remove that folder "
                "to fall back on an earlier one."
            ) from error
        return state
