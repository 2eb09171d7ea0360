"""The compiled steps that a config means."""

import jax
import jax.numpy as jnp

from wfjax.settings.spec import Spec
from wfjax.tasks.assembly import Metadata, assemble
from wfjax.training.compilation import cache_compilations
from wfjax.training.mesh import DataMesh
from wfjax.training.steps import Steps


def make_steps(spec: Spec, metadata: Metadata) -> Steps:
    cache_compilations()
    settings, precision = spec.train, spec.train.precision
    if precision == "auto":
        precision = "float32" if jax.default_backend() == "cpu" else "bfloat16"
    model, task = assemble(spec, metadata, jnp.dtype(precision))
    mesh = DataMesh.over_all_devices()
    mesh.check_batch_size(settings.batch_size, settings.micro_batches)
    return Steps(model, task, mesh, settings, spec.seed)
