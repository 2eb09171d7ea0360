"""What every loaded model has: a network, on all of this host's devices."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import PartitionSpec

from wfjax.inference.saved import SavedModel
from wfjax.tasks.assembly import assemble
from wfjax.training.mesh import DataMesh


class Network:
    def __init__(self, saved: SavedModel) -> None:
        self.saved = saved
        self._module, self._task = assemble(saved.spec, saved.metadata, jnp.float32)
        self._mesh = DataMesh.over(jax.local_devices())
        self._variables = jax.device_put(saved.variables, self._mesh.replicated)

    @property
    def generated(self) -> bool:
        """Whether it learnt from generated data, and so knows nothing of the real world."""
        return self.saved.generated

    def _compile(self, function: Callable[[Any, Any], Any]) -> Callable[[Any], Any]:
        """`function` takes the variables, and one device's rows of a batch."""
        rows = self._mesh.by_example
        spread = jax.shard_map(
            function,
            mesh=rows.mesh,
            in_specs=(PartitionSpec(), rows.spec),
            out_specs=rows.spec,
            check_vma=False,
        )
        return functools.partial(jax.jit(spread), self._variables)

    def _stream[Tag](
        self, function: Callable[[Any], Any], jobs: Iterable[tuple[Tag, Any]], per_device: int = 1
    ) -> Iterator[tuple[Tag, np.ndarray]]:
        """Runs tagged examples in batches of one shape, each while the last one is consumed."""
        size, jobs = per_device * self._mesh.by_example.num_devices, iter(jobs)
        tags: list[Tag] = []
        results: Any = []
        while batch := [job for _, job in zip(range(size), jobs, strict=False)]:
            examples = [example for _, example in batch + batch[-1:] * (size - len(batch))]
            stacked = jax.tree.map(lambda *rows: np.stack(rows), *examples)
            finished = zip(tags, np.asarray(results), strict=False)
            tags = [tag for tag, _ in batch]
            results = function(jax.device_put(stacked, self._mesh.by_example))
            yield from finished
        yield from zip(tags, np.asarray(results), strict=False)
