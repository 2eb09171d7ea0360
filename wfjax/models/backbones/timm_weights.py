"""Pre-trained weights from timm's safetensors, which hold numbers and nothing that can run."""

import functools
import pathlib
from typing import Any

import flax.traverse_util
import numpy as np
import safetensors
import safetensors.numpy

from wfjax.errors import UserError, require

HUB_REPOSITORIES = {
    "efficientnet_b0": "timm/efficientnet_b0.ra_in1k",
    "efficientnet_b1": "timm/efficientnet_b1.ft_in1k",
    "efficientnet_b2": "timm/efficientnet_b2.ra_in1k",
    "efficientnet_b3": "timm/efficientnet_b3.ra2_in1k",
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet34": "timm/resnet34.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "resnet101": "timm/resnet101.a1_in1k",
    "densenet121": "timm/densenet121.ra_in1k",
    "densenet169": "timm/densenet169.tv_in1k",
    "dinov2_small": "timm/vit_small_patch14_dinov2.lvd142m",
    "dinov2_base": "timm/vit_base_patch14_dinov2.lvd142m",
}
_TORCH_NAMES = {
    "kernel": "weight",
    "scale": "weight",
    "mean": "running_mean",
    "var": "running_var",
}


@functools.cache
def download(backbone: str) -> pathlib.Path:
    """Into Hugging Face's usual cache. Asking only once, a run cannot fail here after its build."""
    import huggingface_hub

    require(
        backbone in HUB_REPOSITORIES,
        f"{backbone} has no ImageNet weights. Choose another model.backbone.",
    )
    repository = HUB_REPOSITORIES[backbone]
    try:
        return pathlib.Path(huggingface_hub.hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        raise UserError(
            f"Could not download {repository} ({type(error).__name__}). Get model.safetensors "
            f"from https://huggingface.co/{repository} and give its path as model.initial_weights."
        ) from error


def load(path: pathlib.Path, like: dict[str, Any]) -> dict[str, Any]:
    """A backbone's variables, with the structure and shapes of `like`."""
    try:
        stored = safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, TypeError) as error:
        raise UserError(
            f"{path} is not a float safetensors file ({error}). Download it again."
        ) from error

    def converted(keys: tuple[Any, ...], wanted: Any) -> np.ndarray:
        name = ".".join([*keys[1:-1], _TORCH_NAMES.get(keys[-1], keys[-1])])
        array = stored.pop(name, np.empty(0))
        array = array[..., None, None] if array.ndim == 2 else array  # A dense layer is 1 x 1.
        array = array.transpose(2, 3, 1, 0) if array.ndim == 4 else array
        require(array.shape == wanted.shape, f"{path} does not fit model.backbone, at {name}.")
        return array.astype(np.float32)

    variables = dict(flax.traverse_util.path_aware_map(converted, like))
    # EfficientNet's bn2 belongs to its classifier.
    deeper = {name for name in stored if name.endswith("running_mean")}
    require(deeper <= {"bn2.running_mean"}, f"{path} is for a deeper network than model.backbone.")
    return variables
