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
    """`test_flips` averages the logits of the four mirror images, outside training."""

    classes: int
    backbone: str = "efficientnet_b2"
    decoder: str = "fpn"
    decoder_width: int = 128
    dropout_rate: float = 0.0
    test_flips: bool = False
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, image: Image, *, train: bool = False) -> Image:
        flips = _FLIPS if self.test_flips and not train else _FLIPS[:1]
        batch, height, width, _ = image.shape
        x = jnp.stack([jnp.flip(image, axes) for axes in flips], 1).reshape(-1, *image.shape[1:])
        x = jnp.pad(x, ((0, 0), (0, -height % _STRIDE), (0, -width % _STRIDE), (0, 0)))

        decoder = choose(DECODERS, self.decoder, "model.decoder")
        backbone = choose(BACKBONES, self.backbone, "model.backbone")
        features = backbone(dilated=decoder.needs_dilation, name="backbone")(
            x.astype(self.dtype), train
        )
        y = decoder(self.decoder_width, name="decoder")(features, train)
        y = nn.Dropout(self.dropout_rate, broadcast_dims=(1, 2), deterministic=not train)(y)
        y = nn.Dense(self.classes, kernel_init=nn.initializers.normal(0.01), name="head")(
            y.astype(jnp.float32)
        )

        logits = resize(y, *x.shape[1:3])[:, :height, :width].reshape(
            batch, len(flips), height, width, -1
        )
        return jnp.stack([jnp.flip(logits[:, i], axes) for i, axes in enumerate(flips)]).mean(0)
