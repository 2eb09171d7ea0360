"""The latest checkpoints and the best one, kept by Orbax."""

import math
from types import TracebackType
from typing import Any, Self, TypeVar

import jax
import numpy as np
import orbax.checkpoint.experimental.v1 as ocp
from etils import epath

from wfjax.errors import UserError
from wfjax.training.state import TrainState

T = TypeVar("T")

_LATEST_KEPT = 2


def _score(metrics: Any) -> float:
    return -math.inf if metrics["score"] is None else float(metrics["score"])


class Checkpoints:
    """The best is one of the same series as the latest, so the two can never disagree."""

    def __init__(self, directory: epath.Path) -> None:
        policies = ocp.training.preservation_policies
        best = policies.BestN(get_metric_fn=_score, n=1, keep_checkpoints_without_metrics=False)
        self._checkpointer = ocp.training.Checkpointer(
            directory,
            preservation_policy=policies.AnyPreservationPolicy(
                [policies.LatestN(_LATEST_KEPT), best]
            ),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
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
        self._checkpointer.save_async(step, state, metrics=metrics, force=True)

    def load_as_arrays(self, step: int) -> dict[str, Any]:
        """A state's fields as NumPy arrays, for a reader that does not have its model."""
        stored = self._checkpointer.metadata(step).metadata
        return self.load(step, jax.tree.map(lambda each: np.empty(each.shape, each.dtype), stored))

    def load(self, step: int, like: T) -> T:
        """Restores onto the shardings of `like`, whatever devices the checkpoint came from."""
        try:
            state: T = self._checkpointer.load(step, like)
        except Exception as error:  # Orbax and TensorStore report damage in many ways.
            path = self._checkpointer.directory / str(step)
            raise UserError(
                f"The checkpoint {path} cannot be read ({str(error)[:200]}). Remove that folder "
                "to fall back on an earlier one."
            ) from error
        return state
