"""The loop: step, log, evaluate, checkpoint. It knows neither paper."""

import contextlib
import dataclasses
import itertools
import math
import time
from collections.abc import Iterator
from typing import Protocol

import jax
import numpy as np
from etils import epath

from wfjax.errors import DivergedError, StoppedError
from wfjax.progress import progress, say
from wfjax.settings.training import TrainSettings
from wfjax.tasks.task import Counts, Examples
from wfjax.training import hosts
from wfjax.training.checkpoints import Checkpoints
from wfjax.training.interruption import deferred_signals
from wfjax.training.state import TrainState
from wfjax.training.steps import StepReport, Steps, total
from wfjax.training.writers import MetricsWriter, NoWriter

# Counted from the start or the resumption, after the step that compiles.
_PROFILED_STEPS = range(2, 7)


class Batches(Protocol):
    """This host's rows of each global batch."""

    def training(self, steps: range) -> Iterator[Examples]: ...

    def evaluation(self, split: str, limit: int | None = None) -> Iterator[Examples]: ...


def mean_loss(counts: Counts) -> float:
    return float(counts["loss"].total / (counts["loss"].weight or 1))


class _Stopwatch:
    """Throughput since the last restart."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self._started_at, self._waited_s, self._batches = time.perf_counter(), 0.0, 0

    def next_batch(self, batches: Iterator[Examples]) -> Examples:
        asked_at = time.perf_counter()
        examples = next(batches)
        self._waited_s += time.perf_counter() - asked_at
        self._batches += 1
        return examples

    def rates(self, batch_size: int) -> dict[str, float]:
        elapsed_s = time.perf_counter() - self._started_at
        return {
            "examples_per_second": self._batches * batch_size / elapsed_s,
            "input_wait_share": self._waited_s / elapsed_s,
        }


@dataclasses.dataclass(frozen=True)
class Loop:
    steps: Steps
    batches: Batches
    checkpoints: Checkpoints
    settings: TrainSettings
    workdir: epath.Path
    profile: bool = False

    def run(self, state: TrainState) -> None:
        """Trains from `state` up to the last step, which is always evaluated and saved."""
        remaining = range(int(state.step), self.settings.steps)
        if not remaining:
            return
        writer = MetricsWriter(self.workdir, remaining.start) if hosts.is_leader() else NoWriter()
        with (
            deferred_signals() as signals,
            contextlib.closing(writer),
            contextlib.ExitStack() as tracing,
            contextlib.closing(
                self.steps.mesh.prefetch(self.batches.training(remaining))
            ) as batches,
            progress(
                None, "Training", "steps", initial=remaining.start, total=remaining.stop
            ) as bar,
        ):
            stopwatch, unread, signalled = _Stopwatch(), list[StepReport](), 0
            for step in range(remaining.start + 1, remaining.stop + 1):
                if self.profile:
                    self._trace(tracing, step - remaining.start, state)
                state, report = self.steps.train(state, stopwatch.next_batch(batches))
                # Staying one step ahead keeps the devices busy, and the bar and signals timely.
                jax.block_until_ready(unread[-1:])
                unread.append(report)
                bar.update()

                # All hosts must stop at the same step, whichever of them got the signal.
                stopping = int(signalled)
                signalled = self.steps.mesh.largest_on_any_host(max(signals, default=0))
                evaluating = self._due(step, self.settings.evaluate_every_steps)
                saving = (
                    evaluating or stopping or self._due(step, self.settings.checkpoint_every_steps)
                )
                logging = evaluating or self._due(step, self.settings.log_every_steps)
                if logging or saving:
                    loss, unread = self._last_loss(unread, step), []
                    bar.set_postfix(loss=f"{loss:.4g}", refresh=False)
                    row = {"loss": loss} | stopwatch.rates(self.settings.batch_size)
                    scores = self._validate(state, step, writer) if evaluating else {}
                    if logging:
                        writer.write(step, row | {f"validation/{k}": v for k, v in scores.items()})
                    if saving:
                        writer.flush()
                        metrics = (
                            {"score": scores[self.steps.task.selection_score]} if scores else None
                        )
                        self.checkpoints.save(step, state, metrics)
                    stopwatch.restart()
                if stopping:
                    message = f"Stopped and saved at step {step}. Run the same command to go on."
                    raise StoppedError(message, stopping)

    def _trace(self, tracing: contextlib.ExitStack, steps_done: int, state: TrainState) -> None:
        if steps_done == _PROFILED_STEPS.start:
            tracing.enter_context(jax.profiler.trace(str(self.workdir / "profile")))
        elif steps_done == _PROFILED_STEPS.stop:
            jax.block_until_ready(state)
            tracing.close()

    def _due(self, step: int, interval: int) -> bool:
        return step % interval == 0 or step == self.settings.steps

    def _last_loss(self, reports: list[StepReport], step: int) -> float:
        reports = jax.device_get(reports)
        for its_step, report in enumerate(reports, step - len(reports) + 1):
            if not report.finite:
                raise self._diverged(its_step)
        return float(reports[-1].loss)

    def _validate(
        self, state: TrainState, step: int, writer: MetricsWriter | NoWriter
    ) -> dict[str, float | None]:
        steps, variables = self.steps, state.predicting
        batches = steps.mesh.prefetch(self.batches.evaluation("validation"))
        first = next(batches)
        outputs = steps.predict(variables, first)
        picture = steps.picture(outputs, first)
        others = (steps.evaluate(variables, each) for each in batches)
        counts = total(itertools.chain([steps.count(outputs, first)], others))
        if not math.isfinite(loss := mean_loss(counts)):
            raise self._diverged(step)
        writer.write_picture(step, "validation/predictions", np.asarray(picture))
        scores = steps.task.summarize(counts, counts) | {"loss": loss}
        name = steps.task.selection_score
        score = "undefined" if scores[name] is None else f"{scores[name]:.4f}"
        say(f"Step {step} of {self.settings.steps}: validation loss {loss:.4g}, {name} {score}")
        return {key: value for key, value in scores.items() if not isinstance(value, dict | list)}

    def _diverged(self, step: int) -> DivergedError:
        kept = self.checkpoints.latest_step
        return DivergedError(
            f"The loss or the weights stopped being finite at step {step}. "
            + (f"The checkpoint of step {kept} is kept. " if kept else "")
            + "Lower train.learning_rate, and train in a new --workdir."
        )
