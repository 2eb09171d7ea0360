"""Training and scoring one config on one dataset."""

import dataclasses
import functools
from typing import Any

import jax

from wfjax.datasets.stored import Dataset
from wfjax.errors import UserError, require
from wfjax.experiment.assembly import make_steps
from wfjax.experiment.baseline_run import BaselineRun
from wfjax.experiment.deployment import deploy
from wfjax.experiment.initial_weights import with_initial_weights
from wfjax.experiment.inputs import make_pipeline
from wfjax.experiment.publication import publish
from wfjax.experiment.run_folder import Outputs, RunFolder
from wfjax.inference.saved import SavedModel
from wfjax.maps.fire_map import MapFiles
from wfjax.progress import say
from wfjax.reports.importance import permutation_importance
from wfjax.reports.judges import judge_for
from wfjax.reports.report import Evidence
from wfjax.reports.witness import Witness
from wfjax.settings.forest import BaselineSettings
from wfjax.settings.spec import Spec
from wfjax.tasks.assembly import Metadata
from wfjax.tasks.task import Examples
from wfjax.training import hosts, scoring
from wfjax.training.checkpoints import Checkpoints
from wfjax.training.loop import Loop
from wfjax.training.state import TrainState
from wfjax.training.writers import read_metrics


def open_run(spec: Spec, dataset: Dataset, folder: RunFolder) -> Run | BaselineRun:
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
        self._trained_on = metadata = trained_on or dataset.metadata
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
                for path in self._folder.outputs():
                    hosts.on_leader(functools.partial(path.unlink, missing_ok=True))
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

    def conclude(self, data_dir: str | None, outputs: Outputs) -> dict[str, Any]:
        """Scores the best checkpoint and writes the report; on its own dataset, the model too."""
        with Checkpoints(self._folder.checkpoints) as checkpoints:
            if (step := checkpoints.best_step) is None:
                raise UserError(f"{self._folder.path} has no checkpoint yet. Train it first.")
            variables = checkpoints.load(step, self._abstract_state()).predicting
        spec, dataset, steps = self._spec, self._dataset, self._steps
        splits = dataset.held_out_splits
        witness = Witness(judge_for(spec, dataset.metadata, splits[-1]))
        totals = scoring.count(steps, variables, self._batches, splits, witness)
        generated = dataset.generated or self._trained_on["source"]["generated"]
        results: dict[str, Any] = {"dataset": dataset.name, "generated": generated, "step": step}
        results |= scoring.summarize(steps.task, totals)
        results[splits[-1]] |= {
            "intervals": witness.intervals(),
            "importance": permutation_importance(steps, variables, self._batches, splits[-1], spec),
        }

        def write() -> None:
            map_png = None
            if outputs == self._folder.outputs():
                saved = SavedModel(
                    spec, dataset.name, self._trained_on, step, jax.device_get(variables)
                )
                found = deploy(saved, totals[splits[0]][scoring.MODEL], self._folder, data_dir)
                for split, scores in found.items():
                    results[split]["whole_maps"] = scores
                preview = MapFiles.named(self._folder.map).preview
                map_png = preview.read_bytes() if preview.exists() else None
            evidence = Evidence(
                read_metrics(self._folder.path), totals[splits[-1]], witness, map_png
            )
            publish(spec, dataset, results, outputs, evidence)

        hosts.on_leader(write)
        return results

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
