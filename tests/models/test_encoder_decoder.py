import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.support.reference import plain
from wfjax.models.encoder_decoder import EncoderDecoder
from wfjax.settings.wildfire import WIDTH_SCHEMES

KEY = jax.random.key(0)


def random_variables(model, x):
    random = np.random.default_rng(0)
    shapes = jax.eval_shape(model.init, KEY, x)
    return jax.tree.map(lambda each: random.normal(0, 0.15, each.shape).astype("f"), shapes)


@pytest.mark.parametrize("widths", WIDTH_SCHEMES)
@pytest.mark.parametrize("skips", [False, True])
@pytest.mark.parametrize("days", [(), (7,)])
def test_every_network_and_scheme_gives_float32_logits_of_any_size(widths, skips, days):
    model = EncoderDecoder(widths, skips, recurrent=bool(days), dtype=jnp.bfloat16)
    x = jax.ShapeDtypeStruct((2, *days, 50, 77, 21), jnp.float32)
    logits, variables = jax.eval_shape(model.init_with_output, KEY, x)
    assert (logits.shape, logits.dtype) == ((2, 50, 77), jnp.float32)
    assert {each.dtype.name for each in jax.tree.leaves(variables)} == {"float32"}


def test_the_unet_equals_the_plain_architecture():
    model = EncoderDecoder((4, 6))
    x = np.random.default_rng(1).normal(size=(2, 8, 12, 3)).astype("f")
    variables = random_variables(model, x)

    def reference(params, x):
        def conv(block, name, x, stride=1):
            return plain(x, params[block][name]["kernel"], stride)

        def act(x):
            return jnp.where(x > 0, x, 0.3 * x)

        x = conv("stem", "second", act(conv("stem", "first", x))) + conv("stem", "shortcut", x)
        skips = []
        for name in ("down0", "down1"):
            skips.append(x)
            pooled = jax.lax.reduce_window(
                act(x), -np.inf, jax.lax.max, *[(1, 2, 2, 1)] * 2, "VALID"
            )
            x = conv(name, "second", act(pooled)) + conv(name, "shortcut", x, stride=2)
        for name in ("up1", "up0"):
            x = jnp.concatenate([x.repeat(2, 1).repeat(2, 2), skips.pop()], -1)
            x = conv(name, "second", act(conv(name, "first", act(x)))) + conv(name, "shortcut", x)
        return (x @ params["head"]["kernel"] + params["head"]["bias"])[..., 0]

    expected = jax.jit(reference)(variables["params"], x)
    np.testing.assert_allclose(jax.jit(model.apply)(variables, x), expected, atol=1e-5)


def test_every_day_counts_examples_do_not_mix_and_no_gradient_takes_the_slow_layout():
    model = EncoderDecoder((4, 8), recurrent=True)
    x = np.random.default_rng(1).normal(size=(2, 4, 16, 16, 3)).astype("f")
    variables = random_variables(model, x)
    gradient = jax.jit(jax.grad(lambda variables, x: model.apply(variables, x)[0].sum(), (0, 1)))
    compiled = gradient.lower(variables, x).compile()
    influence = np.abs(compiled(variables, x)[1]).sum(axis=(2, 3, 4))
    assert (influence[0] > 0).all() and (influence[1] == 0).all()
    assert set(re.findall(r"dim_labels=([\w>-]+)", compiled.as_text())) == {"b01f_01io->b01f"}


def test_bfloat16_stays_close_to_float32():
    x = np.random.default_rng(1).normal(size=(1, 3, 8, 8, 3)).astype("f")
    exact, rounded = (
        EncoderDecoder((4, 8), recurrent=True, dtype=t) for t in ("float32", "bfloat16")
    )
    variables = random_variables(exact, x)
    error = np.abs(jax.jit(exact.apply)(variables, x) - jax.jit(rounded.apply)(variables, x))
    assert 0 < error.max() < 0.02
