"""Training and scoring one config on one dataset."""

import dataclasses
import functools
from typing import Any

import jax

from wfjax.datasets.stored import Dataset
from wfjax.errors import UserError, require
from wfjax.experiment.assembly import Metadata, make_steps
from wfjax.experiment.run_folder import RunFolder
from wfjax.pipelines.batches import Pipeline
from wfjax.progress import say
from wfjax.settings.spec import Spec
from wfjax.tasks.task import Examples
from wfjax.training import scoring
from wfjax.training.checkpoints import Checkpoints
from wfjax.training.loop import Loop
from wfjax.training.state import TrainState


class Run:
    def __init__(
        self, spec: Spec, dataset: Dataset, folder: RunFolder, trained_on: Metadata | None = None
    ) -> None:
        """`trained_on` keeps a model's own normalisation when `dataset` is another one."""
        self._spec = dataclasses.replace(spec, train=spec.train.resolved(dataset.size("train")))
        self._dataset, self._folder = dataset, folder
        self._steps = make_steps(self._spec, trained_on or dataset.metadata)
        self._batches = Pipeline(
            dataset,
            self._steps.task.features,
            spec.train.batch_size,
            spec.seed,
            jax.process_index(),
            jax.process_count(),
        )

    def train(self) -> None:
        """Starts, or resumes from the latest checkpoint."""
        settings, dataset = self._spec.train, self._dataset
        with Checkpoints(self._folder.checkpoints) as checkpoints:
            resumed = checkpoints.latest_step or 0
            require(
                resumed <= settings.steps,
                f"{self._folder.path} has already trained for {resumed} steps, more than the "
                f"{settings.steps} asked for. Raise train.steps, or use another --workdir.",
            )
            if resumed:
                state = checkpoints.load(resumed, self._abstract_state())
            else:
                state = self._steps.initialize(self._sample)
            self._folder.write_record(
                self._spec,
                {"name": dataset.name, "path": dataset.path, "metadata": dataset.metadata},
            )
            parameters = sum(each.size for each in jax.tree.leaves(state.variables["params"]))
            say(
                f"{f'Resuming at step {resumed}' if resumed else 'Training'}: {parameters:,} "
                f"parameters, {dataset.size('train'):,} examples, {settings.steps:,} steps, "
                f"{jax.device_count()} x {jax.devices()[0].device_kind}"
            )
            Loop(self._steps, self._batches, checkpoints, settings, self._folder.path).run(state)

    def score(self) -> dict[str, Any]:
        """The best checkpoint's scores, as results.json holds them."""
        with Checkpoints(self._folder.checkpoints) as checkpoints:
            if (step := checkpoints.best_step) is None:
                raise UserError(f"{self._folder.path} has no checkpoint yet. Train it first.")
            state = checkpoints.load(step, self._abstract_state())
        splits = [split for split in ("validation", "test") if self._dataset.size(split)]
        scores = scoring.score(self._steps, state.variables, self._batches, splits)
        return {
            "dataset": self._dataset.name,
            "generated": self._dataset.generated,
            "step": step,
        } | scores

    @functools.cached_property
    def _sample(self) -> Examples:
        return self._steps.mesh.place(next(self._batches.training(range(1))))

    def _abstract_state(self) -> TrainState:
        state: TrainState = self._steps.initialize.eval_shape(self._sample)
        return state
