"""The compiled functions of a run."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float

from wfjax import process
from wfjax.settings.training import TrainSettings
from wfjax.tasks.task import Counts, Examples, Loss, Picture, Task
from wfjax.training.mesh import DataMesh
from wfjax.training.optimizer import make_optimizer
from wfjax.training.state import TrainState, Variables

_COMPILE_QUICKLY = {"xla_backend_optimization_level": 0}


class StepReport(NamedTuple):
    loss: Float[Array, ""]
    finite: Bool[Array, ""]


class _Sums(NamedTuple):
    """What the micro-batches of a step have added up to. Gradients are of the loss's total."""

    gradients: Any
    loss: Loss
    batch_stats: Variables


class Steps:
    """Written for one global batch: `jax.jit` splits it over the mesh and adds the collectives."""

    def __init__(
        self, model: nn.Module, task: Task, mesh: DataMesh, settings: TrainSettings, seed: int
    ) -> None:
        self.model, self.task, self.mesh = model, task, mesh
        self._optimizer, self._settings, self._seed = make_optimizer(settings), settings, seed
        # It runs once, and optimising a random draw for every parameter takes many seconds.
        self.initialize = self.compile(self._initialize, compiler_options=_COMPILE_QUICKLY)
        self.predict = jax.jit(self._predict, out_shardings=mesh.by_example)
        self.count = self.compile(self._count)
        self.picture = self.compile(self._picture)
        self._whole_step = self.compile(self._step, donate_argnums=0)
        self._begin = self.compile(self._zeros)
        self._add_part = self.compile(self._accumulate, donate_argnums=3)
        self._finish = self.compile(self._update, donate_argnums=0)
        self._has_trained = False

    def compile(self, function: Callable[..., Any], **options: Any) -> Any:
        return jax.jit(function, out_shardings=self.mesh.replicated, **options)

    def train(self, state: TrainState, examples: Examples) -> tuple[TrainState, StepReport]:
        """Donates `state`. Micro-batches are separate calls: on a CPU, a compiled loop is slow."""
        if not self._has_trained:
            # Compiling leaves up to a gigabyte behind, which would add to the step's own memory.
            function, arguments = self._main_call(state, examples, self._begin)
            function.lower(*arguments).compile()
            process.release_freed_memory()
            self._has_trained = True
        if self._settings.micro_batches == 1:
            return self._whole_step(state, examples)
        sums = self._begin(state)
        for part in range(self._settings.micro_batches):
            sums = self._add_part(state, examples, part, sums)
        return self._finish(state, sums)

    def main_call(self, examples: Examples) -> tuple[Any, tuple[Any, ...]]:
        """The jitted function that does a step's work, or a micro-batch's, and its arguments."""
        return self._main_call(
            self.initialize.eval_shape(examples), examples, self._begin.eval_shape
        )

    def _main_call(
        self, state: TrainState, examples: Examples, begin: Callable[[TrainState], _Sums]
    ) -> tuple[Any, tuple[Any, ...]]:
        if self._settings.micro_batches == 1:
            return self._whole_step, (state, examples)
        return self._add_part, (state, examples, 0, begin(state))

    def _initialize(self, examples: Examples) -> TrainState:
        variables = self.model.init(jax.random.key(self._seed), self.task.prepare(examples).inputs)
        optimizer_state = self._optimizer.init(variables["params"])
        averaged = dict(variables) if self._settings.average_decay else None
        return TrainState(jnp.zeros((), jnp.int32), dict(variables), optimizer_state, averaged)

    def _step(self, state: TrainState, examples: Examples) -> tuple[TrainState, StepReport]:
        return self._update(state, self._accumulate(state, examples, 0, self._zeros(state)))

    def _zeros(self, state: TrainState) -> _Sums:
        others = {name: each for name, each in state.variables.items() if name != "params"}
        return _Sums(optax.tree.zeros_like(state.variables["params"]), Loss(*jnp.zeros(2)), others)

    def _accumulate(self, state: TrainState, examples: Examples, part: Any, sums: _Sums) -> _Sums:
        step_key = jax.random.fold_in(jax.random.key(self._seed), state.step)
        augmentation_key, dropout_key = jax.random.split(step_key)
        parts = self._settings.micro_batches
        # Every nth example, which leaves each on its own device.
        batch = jax.tree.map(
            lambda x: x.reshape(len(x) // parts, parts, *x.shape[1:])[:, part],
            self.task.prepare(examples, augmentation_key),
        )

        def total_loss(params: Any) -> tuple[Array, tuple[Loss, Variables]]:
            outputs, batch_stats = self.model.apply(
                sums.batch_stats | {"params": params},
                batch.inputs,
                train=True,
                rngs={"dropout": jax.random.fold_in(dropout_key, part)},
                mutable="batch_stats",
            )
            loss = self.task.loss(outputs, batch)
            return loss.total, (loss, dict(batch_stats))

        gradients, (loss, batch_stats) = jax.grad(total_loss, has_aux=True)(
            state.variables["params"]
        )
        gradients, loss = optax.tree.add((sums.gradients, sums.loss), (gradients, loss))
        return _Sums(gradients, loss, batch_stats)

    def _update(self, state: TrainState, sums: _Sums) -> tuple[TrainState, StepReport]:
        weight = jnp.where(sums.loss.weight > 0, sums.loss.weight, 1)
        loss, gradients = optax.tree.scale(1 / weight, (sums.loss.total, sums.gradients))
        params = state.variables["params"]
        updates, optimizer_state = self._optimizer.update(gradients, state.optimizer_state, params)
        variables = sums.batch_stats | {"params": optax.apply_updates(params, updates)}
        finite = jnp.isfinite(loss + optax.tree.sum(variables["params"]))
        # Starting low forgets the initial weights: polynomial averaging (Shamir and Zhang 2013).
        decay = jnp.minimum(self._settings.average_decay, state.step / (state.step + 4))
        averaged = state.averaged and optax.incremental_update(variables, state.averaged, 1 - decay)
        return TrainState(state.step + 1, variables, optimizer_state, averaged), StepReport(
            loss, finite
        )

    def evaluate(self, variables: Variables, examples: Examples) -> Counts:
        counts: Counts = self.count(self.predict(variables, examples), examples)
        return counts

    def _predict(self, variables: Variables, examples: Examples) -> Any:
        return self.model.apply(variables, self.task.prepare(examples).inputs)

    def _count(self, outputs: Any, examples: Examples) -> Counts:
        batch = self.task.prepare(examples)
        return self.task.count(outputs, batch) | {"loss": self.task.loss(outputs, batch)}

    def _picture(self, outputs: Any, examples: Examples) -> Picture:
        return self.task.picture(outputs, self.task.prepare(examples))


def total(counts: Iterable[Counts]) -> Counts:
    """Adds batches' counts in 64 bits, reading each back while the next is computed."""

    def add(totals: Counts | None, batch: Counts) -> Counts:
        wide: Counts = jax.tree.map(lambda a: np.asarray(a).astype(f"{a.dtype.kind}8"), batch)
        return wide if totals is None else jax.tree.map(np.add, totals, wide)

    batches = iter(counts)
    totals, previous = None, next(batches)
    for current in batches:
        totals, previous = add(totals, previous), current
    return add(totals, previous)
