"""Any decoder over any backbone, giving class logits for every pixel."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from wfjax.errors import choose
from wfjax.models.backbones import BACKBONES
from wfjax.models.conv import Image, resize
from wfjax.models.decoders import DECODERS

Segment = Callable[[Image], Image]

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

    @nn.compact
    def __call__(self, image: Image, *, train: bool = False) -> Image:
        decoder = choose(DECODERS, self.decoder, "model.decoder")(
            self.decoder_width, name="decoder"
        )
        backbone = choose(BACKBONES, self.backbone, "model.backbone")(
            dilated=decoder.needs_dilation, name="backbone"
        )
        dropout = nn.Dropout(self.dropout_rate, broadcast_dims=(1, 2), deterministic=not train)
        head = nn.Dense(self.classes, name="head")

        def segment(x: Image) -> Image:
            _, height, width, _ = x.shape
            x = jnp.pad(x, ((0, 0), (0, -height % _STRIDE), (0, -width % _STRIDE), (0, 0)))
            y = dropout(decoder(backbone(x.astype(self.dtype), train), train))
            return resize(head(y.astype(jnp.float32)), *x.shape[1:3])[:, :height, :width]

        is_testing = not (train or self.is_initializing())
        averaged = _over_flips(segment) if is_testing and self.test_flips else segment
        return (_over_transposes(averaged) if is_testing and self.test_transpose else averaged)(
            image
        )


def _over_flips(segment: Segment) -> Segment:
    def averaged(image: Image) -> Image:
        views = jnp.stack([jnp.flip(image, axes) for axes in _FLIPS], 1)
        logits = segment(views.reshape(-1, *image.shape[1:])).reshape(*views.shape[:-1], -1)
        return jnp.stack([jnp.flip(logits[:, i], axes) for i, axes in enumerate(_FLIPS)]).mean(0)

    return averaged


def _over_transposes(segment: Segment) -> Segment:
    def averaged(image: Image) -> Image:
        # One after the other, so that the two need the memory of one.
        first, image = jax.lax.optimization_barrier((segment(image), image))
        return (first + segment(image.swapaxes(1, 2)).swapaxes(1, 2)) / 2

    return averaged
