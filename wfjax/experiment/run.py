"""Training and scoring one config on one dataset."""

import dataclasses
import functools
from typing import Any

import jax

from wfjax.datasets.stored import Dataset
from wfjax.errors import UserError, require
from wfjax.experiment.assembly import Metadata, make_steps
from wfjax.experiment.baseline_run import BaselineRun
from wfjax.experiment.initial_weights import with_initial_weights
from wfjax.experiment.inputs import make_pipeline
from wfjax.experiment.run_folder import RunFolder
from wfjax.progress import say
from wfjax.settings.forest import BaselineSettings
from wfjax.settings.spec import Spec
from wfjax.tasks.task import Examples
from wfjax.training import hosts, scoring
from wfjax.training.checkpoints import Checkpoints
from wfjax.training.loop import Loop
from wfjax.training.state import TrainState


def open_run(spec: Spec, dataset: Dataset, folder: RunFolder) -> "Run | BaselineRun":
    return (BaselineRun if isinstance(spec.model, BaselineSettings) else Run)(spec, dataset, folder)


class Run:
    def __init__(
        self, spec: Spec, dataset: Dataset, folder: RunFolder, trained_on: Metadata | None = None
    ) -> None:
        """`trained_on` keeps a model's own normalisation when `dataset` is another one."""
        self._spec = dataclasses.replace(
            spec, train=spec.train.resolved(max(dataset.size("train"), 1))
        )
        self._dataset, self._folder = dataset, folder
        metadata = trained_on or dataset.metadata
        self._steps = make_steps(self._spec, metadata)
        self._batches = make_pipeline(self._spec, dataset, metadata)

    def train(self, profile: bool = False) -> None:
        """Starts, or resumes from the latest checkpoint."""
        settings, dataset = self._spec.train, self._dataset
        with Checkpoints(self._folder.checkpoints, writing=True) as checkpoints:
            state = checkpoints.resume(self._abstract_state()) or self._initial_state()
            resumed = int(state.step)
            require(
                resumed <= settings.steps,
                f"{self._folder.path} has already trained for {resumed} steps, more than the "
                f"{settings.steps} asked for. Raise train.steps, or use another --workdir.",
            )
            if resumed < settings.steps:  # A shorter run's results would pass for this one's.
                hosts.on_leader(lambda: self._folder.results.unlink(missing_ok=True))
            hosts.on_leader(lambda: self._folder.write_record(self._spec, dataset))
            parameters = sum(each.size for each in jax.tree.leaves(state.variables["params"]))
            say(
                f"{f'Resuming at step {resumed}' if resumed else 'Training'}: {parameters:,} "
                f"parameters, {dataset.size('train'):,} examples, {settings.steps:,} steps, "
                f"{jax.device_count()} x {jax.devices()[0].device_kind}"
            )
            Loop(self._steps, self._batches, checkpoints, settings, self._folder.path, profile).run(
                state
            )

    def score(self) -> dict[str, Any]:
        """The best checkpoint's scores, as results.json holds them."""
        with Checkpoints(self._folder.checkpoints) as checkpoints:
            if (step := checkpoints.best_step) is None:
                raise UserError(f"{self._folder.path} has no checkpoint yet. Train it first.")
            state = checkpoints.load(step, self._abstract_state())
        splits = self._dataset.held_out_splits
        scores = scoring.score(self._steps, state.predicting, self._batches, splits)
        return {
            "dataset": self._dataset.name,
            "generated": self._dataset.generated,
            "step": step,
        } | scores

    @functools.cached_property
    def _sample(self) -> Examples:
        return self._steps.mesh.place(
            next(self._batches.evaluation(self._dataset.held_out_splits[0]))
        )

    def _initial_state(self) -> TrainState:
        state: TrainState = self._steps.initialize(self._sample)
        model = self._spec.model
        if self._spec.pretraining:
            model = dataclasses.replace(model, initial_weights=str(self._folder.pretraining.path))
        if getattr(model, "initial_weights", ""):
            # The average needs no such start: its first update replaces it.
            variables = with_initial_weights(state.variables, model)
            return dataclasses.replace(state, variables=self._steps.mesh.replicate(variables))
        return state

    def _abstract_state(self) -> TrainState:
        state: TrainState = self._steps.initialize.eval_shape(self._sample)
        return state
