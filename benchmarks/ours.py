"""wfjax's models, through the code that `train` and `predict` run. Needs no TensorFlow."""

import dataclasses
import functools
import pathlib
from typing import Any

import flax.traverse_util
import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.cases import Case
from benchmarks.roofline import peak_flops, profile
from benchmarks.timing import Measurement, measure
from wfjax.experiment import blueprint
from wfjax.experiment.assembly import make_steps
from wfjax.geo.layers import LAYERS
from wfjax.inference.driver_model import DriverModel
from wfjax.inference.fire_model import FireModel
from wfjax.inference.saved import SavedModel
from wfjax.tasks.assembly import assemble

_RANDOM = np.random.default_rng(0)


def step(case: Case, scratch: pathlib.Path) -> Measurement:
    spec, (metadata, example) = case.spec, blueprint.stand_ins(case.spec)
    steps = make_steps(dataclasses.replace(spec, train=spec.train.resolved(10_000)), metadata)
    batch = steps.mesh.place(_batch(example, spec.train.batch_size))
    state = steps.initialize(batch)

    def work() -> None:
        nonlocal state
        state, report = steps.train(state, batch)
        jax.block_until_ready(report)

    found = measure(work, spec.train.batch_size) | profile(work)
    if jax.default_backend() != "cpu":
        found["peak_gb"] = jax.local_devices()[0].memory_stats()["peak_bytes_in_use"] / 1e9
    on_cpu = jax.default_backend() == "cpu"
    flops = blueprint.flops_per_example(spec, blueprint.traced_step(spec), on_cpu)
    _publish(_saved(case), scratch)
    return found | {"flops": flops, "share_of_peak": found["rate"] * flops / peak_flops()}


def fire_map(case: Case, scratch: pathlib.Path) -> Measurement:
    model = FireModel(saved := _saved(case))
    inputs = {
        each.name: np.full((case.size,) * 2, LAYERS[each.name].high / 2, np.float32)
        for each in model.channels
    }
    work = functools.partial(model.predict, inputs)
    found = measure(work, case.size**2 / 1e6, warm_up=work) | profile(work)
    _publish(saved, scratch)
    return found


def drivers(case: Case, scratch: pathlib.Path) -> Measurement:
    model = DriverModel(saved := _saved(case))
    images = _RANDOM.integers(0, 4, (case.size, model.crop_size, model.crop_size, 3), np.uint8)
    regions = np.ones(images.shape[:-1], bool)
    work = functools.partial(model.predict, images, regions)
    found = measure(work, case.size, lambda: model.predict(images[:8], regions[:8])) | profile(work)
    _publish(saved, scratch)
    return found


def _batch(example: Any, size: int) -> Any:
    def drawn(each: np.ndarray) -> np.ndarray:
        is_float = each.dtype.kind == "f"
        shape = (size, *each.shape)
        return (_RANDOM.random(shape) if is_float else _RANDOM.integers(0, 2, shape)).astype(
            each.dtype
        )

    return jax.tree.map(drawn, example) | {"weight": np.ones(size, np.float32)}


def _saved(case: Case) -> SavedModel:
    """Random weights, with no zeros or ones that a peer's mistake could hide behind."""
    metadata, example = blueprint.stand_ins(case.spec)
    module, task = assemble(case.spec, metadata, jnp.float32)
    shapes = jax.eval_shape(
        lambda x: module.init(jax.random.key(0), task.prepare(x).inputs), _batch(example, 1)
    )

    def drawn(path: tuple[str, ...], each: Any) -> np.ndarray:
        if path[-1] in ("scale", "var"):
            return _RANDOM.uniform(0.8, 1.2, each.shape).astype(np.float32)
        spread = np.prod(each.shape[:-1]) ** -0.5 if each.ndim > 1 else 0.1
        return _RANDOM.normal(0, spread, each.shape).astype(np.float32)

    return SavedModel(case.spec, "", metadata, 0, flax.traverse_util.path_aware_map(drawn, shapes))


def _publish(saved: SavedModel, scratch: pathlib.Path) -> None:
    """The weights, one input and its output, for each peer to check itself against."""
    if (scratch / "sample.npz").exists():
        return
    module, task = assemble(saved.spec, saved.metadata, jnp.float32)
    inputs = jax.eval_shape(task.prepare, _batch(blueprint.stand_ins(saved.spec)[1], 1)).inputs
    x = _RANDOM.standard_normal(getattr(inputs, "image", inputs).shape, np.float32)
    apply = functools.partial(module.apply, method="segment" if hasattr(inputs, "image") else None)
    with jax.default_matmul_precision("highest"):
        y = jax.jit(apply)(saved.variables, x)
    np.savez(scratch / "weights.npz", **flax.traverse_util.flatten_dict(saved.variables, sep="/"))
    np.savez(scratch / "sample.npz", x=x, y=y)
