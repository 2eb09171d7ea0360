import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.support.reference import assert_same_values_and_gradients, doubled, plain
from wfjax.models.decoders import DECODERS
from wfjax.models.forestnet import DriverInputs, ForestNet
from wfjax.models.segmenter import Segmenter

KEY = jax.random.key(0)


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("backbone", ["efficientnet_b0", "resnet18", "densenet121", "dinov2_small"])
def test_any_decoder_goes_with_any_backbone_at_any_size(backbone, decoder):
    model = Segmenter(4, backbone, decoder, dtype=jnp.bfloat16)
    logits, variables = jax.eval_shape(model.init_with_output, KEY, jnp.zeros((2, 70, 100, 3)))
    assert (logits.shape, logits.dtype) == ((2, 70, 100, 4), jnp.float32)
    assert {each.dtype.name for each in jax.tree.leaves(variables)} == {"float32"}


def outputs_of(model, *batches):
    random = np.random.default_rng(0)
    shapes = jax.eval_shape(model.init, KEY, batches[0])
    variables = jax.tree.map(lambda each: random.normal(0, 0.2, each.shape).astype("f"), shapes)
    variables["batch_stats"] = jax.tree.map(
        lambda each: np.abs(each) + 0.1, variables["batch_stats"]
    )
    return variables["params"], *map(jax.jit(lambda each: model.apply(variables, each)), batches)


def inputs():
    random = np.random.default_rng(1)
    return DriverInputs(
        random.normal(size=(2, 32, 32, 3)),
        random.random((2, 32, 32)) < 0.1,
        random.normal(size=(2, 5)),
    )


def test_the_class_is_the_regions_mean_logit_and_flips_make_it_symmetric():
    given = inputs()
    mirrored = given._replace(image=given.image[:, ::-1], region=given.region[:, ::-1])
    _, found, flipped = outputs_of(
        ForestNet(Segmenter(3, "resnet_tiny", "unet", 8, test_flips=True)), given, mirrored
    )
    expected = [
        pixels[region].mean(axis=0)
        for pixels, region in zip(np.asarray(found.pixels), given.region, strict=True)
    ]
    np.testing.assert_allclose(found.region, expected, atol=1e-5)
    np.testing.assert_allclose(flipped.pixels[:, ::-1], found.pixels, atol=1e-5)


def test_with_the_transpose_too_a_quarter_turn_turns_the_logits():
    image = np.random.default_rng(1).normal(size=(1, 32, 40, 3))
    model = Segmenter(3, "resnet_tiny", "fpn", 8, test_flips=True, test_transpose=True)
    _, found, turned = outputs_of(model, image, np.rot90(image, axes=(1, 2)))
    np.testing.assert_allclose(turned, np.rot90(found, axes=(1, 2)), atol=1e-4)


def test_eight_symmetries_need_little_more_memory_than_one():
    def working_bytes(**symmetries):
        model, image = Segmenter(3, "resnet_tiny", "fpn", 32, **symmetries), np.ones((8, 64, 64, 3))
        lowered = jax.jit(model.apply).lower(jax.eval_shape(model.init, KEY, image), image)
        return lowered.compile().memory_analysis().temp_size_in_bytes

    assert working_bytes(test_flips=True, test_transpose=True) < 2 * working_bytes()


def test_fusion_is_three_dense_layers_on_logits_and_predictors():
    given = inputs()
    params, found = outputs_of(
        ForestNet(Segmenter(3, "resnet_tiny", "deeplabv3", 8), fusion=True), given
    )
    means = [
        pixels[region].mean(axis=0)
        for pixels, region in zip(np.asarray(found.pixels), given.region, strict=True)
    ]
    x = np.hstack([means, given.predictors])
    for layer in range(3):
        x = (np.maximum(x, 0) if layer else x) @ params[f"fusion{layer}"]["kernel"] + params[
            f"fusion{layer}"
        ]["bias"]
    np.testing.assert_allclose(found.region, x, atol=1e-4)


def test_the_linear_decoder_standardises_the_last_features():
    last = np.random.default_rng(0).normal(100, 7, (4, 3, 3, 5)).astype("f")
    found, _ = DECODERS["linear"](8).init_with_output(KEY, [None, last], True)
    expected = (last - last.mean((0, 1, 2))) / last.std((0, 1, 2))
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("finest", [5, 13], ids=["kernels multiplied", "as defined"])
def test_the_pyramid_is_the_papers_in_values_and_gradients(finest):
    def layer(x, own):
        return plain(x, own["kernel"]) + own.get("bias", 0)

    def reference(params, features):
        total, pyramid = 0, None
        for level in (3, 2, 1, 0):
            lateral = layer(features[level + 1], params[f"lateral{level}"])
            y = pyramid = lateral if pyramid is None else lateral + doubled(pyramid)
            for step in range(max(level, 1)):
                y = layer(y, params[f"conv{level}_{step}"])
                y = nn.GroupNorm(8, epsilon=1e-5).apply(
                    {"params": params[f"norm{level}_{step}"]}, y
                )
                y = doubled(nn.relu(y), "bilinear") if level else nn.relu(y)
            total += y
        return total

    random, pyramid = np.random.default_rng(0), DECODERS["fpn"](24)
    features = [
        random.standard_normal((2, 32 >> level, 48 >> level, channels), "f")
        for level, channels in enumerate((1, finest, 6, 7, 8))
    ]
    shapes = jax.eval_shape(lambda: pyramid.init(KEY, features, False))["params"]
    params = jax.tree.map(lambda each: random.normal(0, 0.3, each.shape).astype("f"), shapes)

    def ours(params, features):
        return pyramid.apply({"params": params}, features, False)

    assert_same_values_and_gradients(ours, reference, params, features, tolerance=2e-4)
