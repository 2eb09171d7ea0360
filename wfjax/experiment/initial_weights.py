"""Starting a segmenter from ImageNet weights, or from an earlier run such as pre-training."""

import pathlib
from typing import Any

import jax

from wfjax.errors import UserError, require
from wfjax.experiment.run_folder import RunFolder
from wfjax.models.backbones import timm_weights
from wfjax.settings.forest import SegmenterSettings
from wfjax.training.checkpoints import Checkpoints
from wfjax.training.state import Variables

IMAGENET = "imagenet"
_ARCHITECTURE = ("backbone", "decoder", "decoder_width")


def with_initial_weights(variables: Variables, model: SegmenterSettings) -> Variables:
    """Replaces the backbone and, from a run, the decoder too. The head always starts afresh."""
    variables = jax.device_get(variables)
    own, source = _segmenter(variables), model.initial_weights
    if source == IMAGENET or source.endswith(".safetensors"):
        path = (
            timm_weights.download(model.backbone)
            if source == IMAGENET
            else pathlib.Path(source).expanduser()
        )
        backbone = timm_weights.load(path, {name: each["backbone"] for name, each in own.items()})
        given = {name: {"backbone": each} for name, each in backbone.items()}
    else:
        given = _segmenter(_best_variables(RunFolder.at(source), model))
    for name, modules in given.items():
        own[name].update({module: each for module, each in modules.items() if module != "head"})
    return variables


def _segmenter(variables: Variables) -> dict[str, Any]:
    """The segmenter's part of each collection, whether it stands alone or is inside ForestNet."""
    return {name: each.get("segmenter", each) for name, each in variables.items()}


def _best_variables(folder: RunFolder, model: SegmenterSettings) -> Variables:
    require(
        folder.results.exists(),
        f"model.initial_weights is {model.initial_weights}, which holds no finished run. Train "
        "configs/landcover.py there first, or set it to imagenet, a .safetensors file or ''.",
    )
    theirs = folder.read_record()["config"]["model"]
    for key in _ARCHITECTURE:
        require(
            theirs.get(key) == getattr(model, key),
            f"{folder.path} was trained with model.{key} {theirs.get(key)}, not {getattr(model, key)}. Make them agree.",
        )
    with Checkpoints(folder.checkpoints) as checkpoints:
        if (step := checkpoints.best_step) is None:
            raise UserError(f"{folder.path} has lost its checkpoints. Train it again.")
        state = checkpoints.load_as_arrays(step)
    variables: Variables = state.get("averaged") or state["variables"]
    return variables
