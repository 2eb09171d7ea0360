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
    "name", ["efficientnet_b0", "efficientnet_b2", "resnet18", "resnet50", "densenet121"]
)
def test_feature_maps_match_timms_with_real_weights(timm, name):
    import torch

    x = np.random.default_rng(0).normal(size=(2, 96, 64, 3)).astype("f")
    reference = timm.create_model(
        timm_weights.HUB_REPOSITORIES[name].removeprefix("timm/"),
        pretrained=True,
        features_only=True,
    ).eval()
    with torch.no_grad():
        expected = [
            each.permute(0, 2, 3, 1).numpy()
            for each in reference(torch.tensor(x).permute(0, 3, 1, 2))
        ]

    variables = timm_weights.load(timm_weights.download(name), shapes(name, x))
    found = jax.jit(BACKBONES[name]().apply, static_argnums=2)(variables, x, False)

    assert len(found) == 5
    for ours, theirs in zip(found, expected, strict=True):
        assert np.abs(ours - theirs).max() < 1e-4 * np.abs(theirs).max()


@pytest.mark.slow
def test_the_transformers_features_match_timms_with_real_weights(timm):
    import torch

    name, x = "dinov2_small", np.random.default_rng(0).normal(size=(2, 224, 448, 3)).astype("f")
    reference = timm.create_model(
        timm_weights.HUB_REPOSITORIES[name].removeprefix("timm/"),
        pretrained=True,
        dynamic_img_size=True,
    ).eval()
    with torch.no_grad():
        quarters = reference.forward_intermediates(
            torch.tensor(x).permute(0, 3, 1, 2), [2, 5, 8, 11], norm=True, intermediates_only=True
        )

    variables = timm_weights.load(timm_weights.download(name), shapes(name, x))
    found = jax.jit(BACKBONES[name]().apply, static_argnums=2)(variables, x, False)

    for stride, ours, patches in zip((4, 8, 16, 32), found[1:], quarters, strict=True):
        resized = torch.nn.functional.interpolate(
            patches, (224 // stride, 448 // stride), mode="bilinear", antialias=True
        )
        theirs = resized.permute(0, 2, 3, 1).numpy()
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
def test_the_weights_of_a_deeper_network_are_refused(timm, tmp_path):
    with pytest.raises(UserError, match="for a deeper network"):
        load_random_weights(timm, "resnet34", "resnet18", tmp_path)


@pytest.mark.parametrize("name", ["efficientnet_b0", "resnet18", "densenet121", "dinov2_small"])
def test_features_have_the_five_strides_and_the_images_type(name):
    image = jax.ShapeDtypeStruct((2, 64, 96, 3), jax.numpy.bfloat16)
    found, _ = jax.eval_shape(lambda x: BACKBONES[name]().init_with_output(KEY, x, False), image)
    assert [each.shape[1:3] for each in found] == [(64 >> n, 96 >> n) for n in range(1, 6)]
    assert {each.dtype for each in found} == {image.dtype}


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
