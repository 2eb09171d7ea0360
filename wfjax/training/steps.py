"""The compiled functions of a run."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float

from wfjax.tasks.task import Counts, Examples, Picture, Task
from wfjax.training.mesh import DataMesh
from wfjax.training.state import TrainState, Variables

_COMPILE_QUICKLY = {"xla_backend_optimization_level": 0}


class StepReport(NamedTuple):
    loss: Float[Array, ""]
    finite: Bool[Array, ""]


class Steps:
    """Written for one global batch: `jax.jit` splits it over the mesh and adds the collectives."""

    def __init__(
        self,
        model: nn.Module,
        task: Task,
        optimizer: optax.GradientTransformation,
        mesh: DataMesh,
        seed: int,
        average_decay: float = 0.0,
    ) -> None:
        self.model, self.task, self.mesh = model, task, mesh
        self._optimizer, self._seed, self._average_decay = optimizer, seed, average_decay
        # It runs once, and optimising a random draw for every parameter takes many seconds.
        self.initialize = self.compile(self._initialize, compiler_options=_COMPILE_QUICKLY)
        self.train = self.compile(self._train, donate_argnums=0)
        self.predict = jax.jit(self._predict, out_shardings=mesh.by_example)
        self.count = self.compile(self._count)
        self.picture = self.compile(self._picture)

    def compile(self, function: Callable[..., Any], **options: Any) -> Any:
        return jax.jit(function, out_shardings=self.mesh.replicated, **options)

    def _initialize(self, examples: Examples) -> TrainState:
        variables = self.model.init(jax.random.key(self._seed), self.task.prepare(examples).inputs)
        optimizer_state = self._optimizer.init(variables["params"])
        averaged = dict(variables) if self._average_decay else None
        return TrainState(jnp.zeros((), jnp.int32), dict(variables), optimizer_state, averaged)

    def _train(self, state: TrainState, examples: Examples) -> tuple[TrainState, StepReport]:
        step_key = jax.random.fold_in(jax.random.key(self._seed), state.step)
        augmentation_key, dropout_key = jax.random.split(step_key)
        batch = self.task.prepare(examples, augmentation_key)

        def mean_loss(params: Any) -> tuple[Array, Variables]:
            outputs, updated = self.model.apply(
                state.variables | {"params": params},
                batch.inputs,
                train=True,
                rngs={"dropout": dropout_key},
                mutable="batch_stats",
            )
            total, weight = self.task.loss(outputs, batch)
            return total / jnp.where(weight > 0, weight, 1), dict(updated)

        params = state.variables["params"]
        (loss, updated), gradients = jax.value_and_grad(mean_loss, has_aux=True)(params)
        updates, optimizer_state = self._optimizer.update(gradients, state.optimizer_state, params)
        variables = updated | {"params": optax.apply_updates(params, updates)}
        finite = jnp.isfinite(loss + optax.tree.sum(variables["params"]))
        # The decay starts low, so that the average soon forgets the initial weights.
        decay = jnp.minimum(self._average_decay, state.step / (state.step + 9))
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
