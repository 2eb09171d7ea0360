"""Any decoder over any backbone, giving class logits for every pixel."""

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike

from wfjax.errors import choose
from wfjax.models.backbones import BACKBONES
from wfjax.models.conv import Image, resize
from wfjax.models.decoders import DECODERS

_STRIDE = 32
_FLIPS = ((), (1,), (2,), (1, 2))


class Segmenter(nn.Module):
    """Outside training, the logits can be averaged over symmetries of the image.

    Attributes:
        test_flips: Over its four mirror images.
        test_transpose: Over its transpose as well. With the flips, that makes all eight.
    """

    classes: int
    backbone: str = "efficientnet_b2"
    decoder: str = "fpn"
    decoder_width: int = 128
    dropout_rate: float = 0.0
    test_flips: bool = False
    test_transpose: bool = False
    dtype: DTypeLike = jnp.float32

    def __call__(self, image: Image, *, train: bool = False) -> Image:
        if train or self.is_initializing():
            return self._segment(image, train)
        logits = self._over_flips(image)
        if not self.test_transpose:
            return logits
        return (logits + self._over_flips(image.swapaxes(1, 2)).swapaxes(1, 2)) / 2

    @nn.nowrap
    def _over_flips(self, image: Image) -> Image:
        if not self.test_flips:
            return self._segment(image, False)
        # One view after another takes a quarter of the memory of all four at once.
        each_in_turn = nn.scan(
            lambda module, _, view: (None, module._segment(view, False)), variable_broadcast=True
        )
        _, logits = each_in_turn(self, None, jnp.stack([jnp.flip(image, axes) for axes in _FLIPS]))
        return jnp.stack([jnp.flip(logits[i], axes) for i, axes in enumerate(_FLIPS)]).mean(0)

    @nn.compact
    def _segment(self, image: Image, train: bool) -> Image:
        decoder = choose(DECODERS, self.decoder, "model.decoder")(
            self.decoder_width, name="decoder"
        )
        backbone = choose(BACKBONES, self.backbone, "model.backbone")(
            dilated=decoder.needs_dilation, name="backbone"
        )
        _, height, width, _ = image.shape
        x = jnp.pad(image, ((0, 0), (0, -height % _STRIDE), (0, -width % _STRIDE), (0, 0)))
        features = backbone(x.astype(self.dtype), train)
        dropout = nn.Dropout(self.dropout_rate, broadcast_dims=(1, 2), deterministic=not train)
        y = dropout(decoder(features, train)).astype(jnp.float32)
        logits = nn.Dense(self.classes, name="head")(y)
        return resize(logits, *x.shape[1:3])[:, :height, :width]
