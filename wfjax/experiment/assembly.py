"""The model and the task that a config means."""

import math
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from wfjax import files
from wfjax.geo.channels import Channel
from wfjax.models.encoder_decoder import EncoderDecoder
from wfjax.settings.spec import Spec
from wfjax.settings.wildfire import FireTaskSettings
from wfjax.tasks.fire import FireTask
from wfjax.tasks.task import Task
from wfjax.training.mesh import DataMesh
from wfjax.training.optimizer import make_optimizer
from wfjax.training.steps import Steps

Metadata = dict[str, Any]

_COMPILATION_CACHE_BYTES = 2 << 30


def make_steps(spec: Spec, metadata: Metadata) -> Steps:
    """`metadata` is that of the dataset that the model is, or was, trained on."""
    _cache_compilations()
    precision = spec.train.precision
    if precision == "auto":
        precision = "float32" if jax.default_backend() == "cpu" else "bfloat16"
    model, task = _ASSEMBLERS[type(spec.task)](spec, metadata, jnp.dtype(precision))
    mesh = DataMesh.over_all_devices()
    mesh.check_batch_size(spec.train.batch_size)
    return Steps(model, task, make_optimizer(spec.train), mesh, spec.seed)


def _cache_compilations() -> None:
    """Spares a resumed or repeated run from compiling, unless the user has set up JAX's cache."""
    if not jax.config.jax_compilation_cache_dir:
        jax.config.update("jax_compilation_cache_dir", str(files.cache_dir() / "compiled"))
        jax.config.update("jax_compilation_cache_max_size", _COMPILATION_CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


def _wildfire(spec: Spec, metadata: Metadata, dtype: DTypeLike) -> tuple[nn.Module, Task]:
    counts = metadata["splits"]["train"]
    odds = (counts["fire_pixels"] + 1) / (counts["labelled_pixels"] - counts["fire_pixels"] + 1)
    model = EncoderDecoder(
        **vars(spec.model), prior_logit=math.log(spec.task.fire_weight * odds), dtype=dtype
    )
    return model, FireTask(Channel.from_metadata(metadata), spec.task)


_ASSEMBLERS: dict[type, Callable[[Spec, Metadata, DTypeLike], tuple[nn.Module, Task]]] = {
    FireTaskSettings: _wildfire,
}
