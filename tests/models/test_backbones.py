import importlib.machinery
import importlib.util
import sys
from unittest import mock

import jax
import numpy as np
import pytest
import safetensors.numpy

from wfjax.errors import UserError
from wfjax.models.backbones import BACKBONES, timm_weights

KEY = jax.random.key(0)


def shapes(name, x):
    return jax.eval_shape(lambda x: BACKBONES[name]().init(KEY, x, False), x)


@pytest.fixture(scope="module")
def timm():
    """timm imports torchvision, but these networks never call it, and few builds of it match."""
    pytest.importorskip("torch")
    if not importlib.util.find_spec("torchvision"):
        for name in ("", ".ops", ".ops.misc", ".transforms", ".transforms.functional", ".datasets"):
            spec = importlib.machinery.ModuleSpec(f"torchvision{name}", None)
            sys.modules[spec.name] = mock.MagicMock(
                __spec__=spec, FrozenBatchNorm2d=type("Unused", (), {})
            )
        for name in ("RandomCrop", "CenterCrop", "ToTensor", "Normalize"):
            setattr(sys.modules["torchvision"].transforms, name, type(name, (), {}))
    return pytest.importorskip("timm")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["efficientnet_b0", "efficientnet_b2", "resnet18", "resnet50", "densenet121"]
)
def test_feature_maps_match_timms_with_real_weights(timm, name):
    import torch

    x = np.random.default_rng(0).normal(size=(2, 96, 64, 3)).astype("f")
    repository = timm_weights.HUB_REPOSITORIES[name]
    reference = timm.create_model(
        repository.removeprefix("timm/"), pretrained=True, features_only=True
    ).eval()
    with torch.no_grad():
        expected = [
            each.permute(0, 2, 3, 1).numpy()
            for each in reference(torch.tensor(x).permute(0, 3, 1, 2))
        ]

    variables = timm_weights.load(timm_weights.download(name), shapes(name, x))
    found = jax.jit(BACKBONES[name]().apply, static_argnums=2)(variables, x, False)

    assert len(expected) == 5
    for ours, theirs in zip(found, expected, strict=True):
        assert np.abs(ours - theirs).max() < 1e-4 * np.abs(theirs).max()


@pytest.mark.slow
@pytest.mark.parametrize("name", timm_weights.HUB_REPOSITORIES)
def test_every_backbone_has_timms_parameters(timm, name, tmp_path):
    state = timm.create_model(
        timm_weights.HUB_REPOSITORIES[name].removeprefix("timm/")
    ).state_dict()
    safetensors.numpy.save_file(
        {key: value.numpy() for key, value in state.items()}, tmp_path / "a.safetensors"
    )
    like = shapes(name, np.zeros((1, 32, 32, 3), "f"))
    assert jax.tree.structure(
        timm_weights.load(tmp_path / "a.safetensors", like)
    ) == jax.tree.structure(like)


def test_wrong_or_damaged_weights_are_refused(tmp_path):
    path, like = tmp_path / "a.safetensors", shapes("resnet_tiny", np.zeros((1, 32, 32, 3), "f"))
    safetensors.numpy.save_file({"conv1.weight": np.zeros((64, 3, 7, 7), "f")}, path)
    with pytest.raises(UserError, match=r"does not fit model\.backbone"):
        timm_weights.load(path, like)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(UserError, match="Download it again"):
        timm_weights.load(path, like)
