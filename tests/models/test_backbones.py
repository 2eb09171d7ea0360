import importlib.machinery
import importlib.util
import sys
from unittest import mock

import flax.linen as nn
import jax
import numpy as np
import pytest
import safetensors.numpy

from wfjax.errors import UserError
from wfjax.models.backbones import BACKBONES, timm_weights
from wfjax.models.backbones.stochastic_depth import sometimes_skipped

KEY = jax.random.key(0)


def shapes(name, x):
    return jax.eval_shape(lambda x: BACKBONES[name]().init(KEY, x, False), x)


def load_random_weights(timm, given, wanted, folder):
    model = timm.create_model(timm_weights.HUB_REPOSITORIES[given].removeprefix("timm/"))
    arrays = {key: value.numpy() for key, value in model.state_dict().items()}
    safetensors.numpy.save_file(arrays, folder / "a.safetensors")
    like = shapes(wanted, np.zeros((1, 32, 32, 3), "f"))
    return timm_weights.load(folder / "a.safetensors", like), like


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
    ("name", "stride", "levels"),
    [
        ("efficientnet_b0", 32, 5),
        ("efficientnet_b2", 32, 5),
        ("resnet18", 32, 5),
        ("resnet50", 32, 5),
        ("densenet121", 32, 5),
        ("convnext_tiny", 32, 4),
        ("convnext_tiny", 16, 4),
    ],
)
def test_feature_maps_match_timms_with_real_weights(timm, name, stride, levels):
    import torch

    x = np.random.default_rng(0).normal(size=(2, 96, 64, 3)).astype("f")
    reference = timm.create_model(
        timm_weights.HUB_REPOSITORIES[name].removeprefix("timm/"),
        pretrained=True,
        features_only=True,
        output_stride=stride,
    ).eval()
    with torch.no_grad():
        expected = [
            each.permute(0, 2, 3, 1).numpy()
            for each in reference(torch.tensor(x).permute(0, 3, 1, 2))
        ]

    variables = timm_weights.load(timm_weights.download(name), shapes(name, x))
    found = jax.jit(BACKBONES[name](dilated=stride == 16).apply, static_argnums=2)(
        variables, x, False
    )

    assert (len(found), len(expected)) == (5, levels)
    for ours, theirs in zip(found[-levels:], expected, strict=True):
        assert np.abs(ours - theirs).max() < 1e-4 * np.abs(theirs).max()


@pytest.mark.slow
@pytest.mark.parametrize("name", timm_weights.HUB_REPOSITORIES)
def test_every_backbone_has_timms_parameters(timm, name, tmp_path):
    found, like = load_random_weights(timm, name, name, tmp_path)
    assert jax.tree.structure(found) == jax.tree.structure(like)


def test_wrong_or_damaged_weights_are_refused(tmp_path):
    path, like = tmp_path / "a.safetensors", shapes("resnet_tiny", np.zeros((1, 32, 32, 3), "f"))
    safetensors.numpy.save_file({"conv1.weight": np.zeros((64, 3, 7, 7), "f")}, path)
    with pytest.raises(UserError, match=r"does not fit model\.backbone"):
        timm_weights.load(path, like)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(UserError, match="Download it again"):
        timm_weights.load(path, like)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given", "wanted"), [("resnet34", "resnet18"), ("convnext_small", "convnext_tiny")]
)
def test_the_weights_of_a_deeper_network_are_refused(timm, given, wanted, tmp_path):
    with pytest.raises(UserError, match="for a deeper network"):
        load_random_weights(timm, given, wanted, tmp_path)


def test_stochastic_depth_drops_whole_examples_in_training_and_keeps_the_mean():
    class Branch(nn.Module):
        @nn.compact
        def __call__(self, x, train):
            return sometimes_skipped(x, position=0.5, train=train)

    ones = np.ones((4000, 2, 2, 3), "f")
    found = np.asarray(Branch().apply({}, ones, True, rngs={"dropout": KEY})).reshape(4000, -1)
    assert (found == found[:, :1]).all()
    assert (found == 0).mean() == pytest.approx(0.1, abs=0.02)
    assert found.max() == pytest.approx(1 / 0.9)
    np.testing.assert_array_equal(Branch().apply({}, ones, False), ones)
