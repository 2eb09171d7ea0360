"""Data parallelism: batches are split over every device, and everything else is replicated."""

import dataclasses
import queue
import threading
from collections.abc import Generator, Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from wfjax.errors import require
from wfjax.tasks.task import Examples

_PREFETCH_BATCHES = 2


@dataclasses.dataclass(frozen=True)
class DataMesh:
    replicated: NamedSharding
    by_example: NamedSharding

    @classmethod
    def over_all_devices(cls) -> DataMesh:
        # In host order, so that each host's rows of a batch are the same on any topology.
        devices = sorted(jax.devices(), key=lambda device: (device.process_index, device.id))
        return cls.over(devices)

    @classmethod
    def over(cls, devices: Sequence[Any]) -> DataMesh:
        # Explicit axes would put shardings in types, and break a scan's carry.
        mesh = Mesh(np.array(devices), ("data",), axis_types=(AxisType.Auto,))
        return cls(NamedSharding(mesh, PartitionSpec()), NamedSharding(mesh, PartitionSpec("data")))

    def check_batch_size(self, batch_size: int, micro_batches: int) -> None:
        parts = self.by_example.num_devices * micro_batches
        require(
            batch_size % parts == 0,
            f"train.batch_size is {batch_size}; make it a multiple of {parts}, the number of "
            "devices times train.micro_batches.",
        )

    def largest_on_any_host(self, value: int) -> Any:
        """Does not block: read the result a step later, and the devices never wait for it."""
        if jax.process_count() == 1:
            return value
        local = np.full(jax.local_device_count(), value, np.int32)
        return jnp.max(jax.make_array_from_process_local_data(self.by_example, local))

    def replicate(self, arrays: Any) -> Any:
        """Every host must pass the same values."""
        return jax.make_array_from_process_local_data(self.replicated, arrays)

    def place(self, examples: Examples) -> Examples:
        """Joins each host's rows into one global batch."""
        placed: Examples = jax.make_array_from_process_local_data(self.by_example, examples)
        return placed

    def prefetch(self, batches: Iterable[Examples]) -> Generator[Examples]:
        """Reads and transfers batches on another thread, while the devices work."""
        ready: queue.Queue[Any] = queue.Queue(_PREFETCH_BATCHES)
        abandoned = threading.Event()

        def fill() -> None:
            try:
                for examples in batches:
                    ready.put(self.place(examples))
                    if abandoned.is_set():
                        return
                ready.put(None)
            except Exception as error:
                ready.put(error)

        thread = threading.Thread(target=fill, daemon=True)
        thread.start()
        try:
            while (item := ready.get()) is not None:
                if isinstance(item, Exception):
                    raise item
                yield item
        finally:
            abandoned.set()
            while not ready.empty():
                ready.get()
            thread.join()
