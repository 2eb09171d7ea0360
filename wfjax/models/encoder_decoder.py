"""The four wildfire networks (Huot et al. 2020, section 3.2) as one module with two switches."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from wfjax.models.blocks import DownBlock, Stem, UpBlock
from wfjax.models.conv_lstm import ConvLSTM


class EncoderDecoder(nn.Module):
    """A residual encoder and its mirror image, giving one logit a pixel.

    Attributes:
        widths: Features at full size and after each halving. One more halving is the bottleneck.
        skips: Whether the decoder sees the encoder's features: a U-Net, or else an autoencoder.
        recurrent: Whether inputs have a day axis. Days share the encoder and meet in a ConvLSTM
            at the bottleneck; skips come from the last day.
        rematerialize: Whether gradients recompute the inside of each block, to save memory.
        prior_logit: The output's initial bias. Fire is too rare to start from even odds.
    """

    widths: tuple[int, ...] = (32, 64, 128, 256, 256)
    skips: bool = True
    recurrent: bool = False
    dropout_rate: float = 0.0
    rematerialize: bool = False
    prior_logit: float = 0.0
    dtype: DTypeLike = jnp.float32

    @property
    def stride(self) -> int:
        return 1 << len(self.widths)

    @nn.compact
    def __call__(
        self, inputs: Float[Array, "batch *days height width channels"], *, train: bool = False
    ) -> Float[Array, "batch height width"]:
        batch, *_, height, width, channels = inputs.shape
        x = inputs.astype(self.dtype).reshape(-1, height, width, channels)
        # Zeros say "missing" to the network, just as they do beyond a tile's edge.
        x = jnp.pad(x, ((0, 0), (0, -height % self.stride), (0, -width % self.stride), (0, 0)))

        def by_day(features: Array) -> Array:
            return features.reshape(batch, -1, *features.shape[1:])

        blocks: tuple[Any, ...] = (Stem, DownBlock, UpBlock)
        stem, down, up = map(nn.remat, blocks) if self.rematerialize else blocks
        x = stem(self.widths[0], self.dropout_rate, train, name="stem")(x)
        skips = []
        for level, features in enumerate((*self.widths[1:], self.widths[-1])):
            skips.append(by_day(x)[:, -1] if self.skips else None)
            x = down(features, self.dropout_rate, train, name=f"down{level}")(x)
        if self.recurrent:
            x = ConvLSTM(self.widths[-1], name="lstm")(by_day(x))
        for level, features in reversed(list(enumerate(self.widths))):
            x = up(features, self.dropout_rate, train, name=f"up{level}")(x, skips[level])

        # In bfloat16, the logits of rare events would fall on steps of 3%, and tie.
        head = nn.Dense(1, bias_init=nn.initializers.constant(self.prior_logit), name="head")
        return head(x[:, :height, :width].astype(jnp.float32))[..., 0]
