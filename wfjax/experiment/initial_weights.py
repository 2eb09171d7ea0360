"""Starting a segmenter from ImageNet weights, or from an earlier run such as pre-training."""

import pathlib
from typing import Any

import jax

from wfjax.errors import UserError, choose, require
from wfjax.experiment.run_folder import RunFolder
from wfjax.models.backbones import BACKBONES, timm_weights
from wfjax.models.decoders import DECODERS
from wfjax.settings.forest import SegmenterSettings
from wfjax.training.checkpoints import Checkpoints
from wfjax.training.state import Variables

IMAGENET = "imagenet"

_HEAD_SCALE = 0.1


def check_available(model: Any) -> None:
    """Finds what is wrong with a model's initial weights before a long build does."""
    if isinstance(model, SegmenterSettings):
        choose(BACKBONES, model.backbone, "model.backbone")
        choose(DECODERS, model.decoder, "model.decoder")
        if model.initial_weights:
            _locate(model)


def with_initial_weights(variables: Variables, model: SegmenterSettings) -> Variables:
    """Replaces the backbone and, from a run, the decoder too. The head always starts afresh."""
    variables = jax.device_get(variables)
    own, source = _segmenter(variables), _locate(model)
    if isinstance(source, RunFolder):
        given = _segmenter(_best_variables(source))
    else:
        like = {name: each["backbone"] for name, each in own.items() if "backbone" in each}
        backbone = timm_weights.load(source, like)
        given = {name: {"backbone": each} for name, each in backbone.items()}
        # Confident, random predictions would spoil the backbone before the decoder has learnt.
        own["params"]["head"]["kernel"] = _HEAD_SCALE * own["params"]["head"]["kernel"]
    for name, modules in given.items():
        own[name].update({module: each for module, each in modules.items() if module != "head"})
    return variables


def _segmenter(variables: Variables) -> dict[str, Any]:
    """The segmenter's part of each collection, whether it stands alone or is inside ForestNet."""
    return {name: each.get("segmenter", each) for name, each in variables.items()}


def _locate(model: SegmenterSettings) -> pathlib.Path | RunFolder:
    if model.initial_weights == IMAGENET:
        return timm_weights.download(model.backbone)
    if (path := pathlib.Path(model.initial_weights).expanduser()).is_file():
        return path
    folder = RunFolder.at(model.initial_weights)
    require(
        folder.results.exists(),
        f"model.initial_weights is {model.initial_weights}, which is no file or finished run. "
        "Train "
        "configs/landcover.py there first, or set it to imagenet, a .safetensors file or ''.",
    )
    theirs = folder.read_record()["config"]["model"]
    for key in model.ARCHITECTURE:
        require(
            theirs.get(key) == getattr(model, key),
            f"{folder.path} was trained with model.{key} {theirs.get(key)}, not "
            f"{getattr(model, key)}. Make them agree.",
        )
    return folder


def _best_variables(folder: RunFolder) -> Variables:
    with Checkpoints(folder.checkpoints) as checkpoints:
        if (step := checkpoints.best_step) is None:
            raise UserError(f"{folder.path} has lost its checkpoints. Train it again.")
        state = checkpoints.load_as_arrays(step)
    variables: Variables = state.get("averaged") or state["variables"]
    return variables
