"""The four wildfire networks (Huot et al. 2020, section 3.2) as one module with two switches."""

from typing import Any

import flax.linen as nn
import flax.struct
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int

from wfjax.models.blocks import DownBlock, Stem, UpBlock
from wfjax.models.conv import Image
from wfjax.models.conv_lstm import ConvLSTM

# What the decoder needs around a part, in each level's own pixels: a block's two convolutions
# spoil two, and the other two become the next level's four.
_DECODER_MARGIN = 4


@flax.struct.dataclass
class Part:
    """A rectangle of the input, in multiples of the network's stride."""

    corner: Int[Array, "2"]
    shape: tuple[int, int] = flax.struct.field(pytree_node=False)

    def with_margin(self, level: int, bounds: tuple[int, ...]) -> Part:
        """What the decoder works on after `level` halvings of an input of size `bounds`."""
        height, width = (
            min((side >> level) + 2 * _DECODER_MARGIN, bound >> level)
            for side, bound in zip(self.shape, bounds, strict=True)
        )
        last = (jnp.array(bounds) >> level) - jnp.array([height, width])
        return Part(((self.corner >> level) - _DECODER_MARGIN).clip(0, last), (height, width))

    def halved(self) -> Part:
        return Part(self.corner // 2, (self.shape[0] // 2, self.shape[1] // 2))

    def of(self, x: Image, origin: Int[Array, "2"] | int = 0) -> Image:
        """Cuts this part from features whose first pixel is at `origin`."""
        row, col = self.corner - origin
        return jax.lax.dynamic_slice(x, (0, row, col, 0), (len(x), *self.shape, x.shape[-1]))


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

    def halo(self, days: int) -> int:
        """How far beyond a part its logits see, rounded up to the stride."""
        reach = _DECODER_MARGIN // 2 + days * self.recurrent
        for _ in self.widths:
            reach = 2 * (reach + 1)
        return -(-(reach + 2) // self.stride) * self.stride

    @nn.compact
    def __call__(
        self,
        inputs: Float[Array, "batch *days height width channels"],
        part: Part | None = None,
        *,
        train: bool = False,
    ) -> Float[Array, "batch height width"]:
        """Gives the logits of `part` alone if there is one, and decodes little else."""
        batch, *_, height, width, channels = inputs.shape
        x = inputs.astype(self.dtype).reshape(-1, height, width, channels)
        # Zeros say "missing" to the network, just as they do beyond a tile's edge.
        x = jnp.pad(x, ((0, 0), (0, -height % self.stride), (0, -width % self.stride), (0, 0)))

        bounds = x.shape[1:3]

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
        origin: Any = 0
        for level, features in reversed(list(enumerate(self.widths))):
            skip = skips[level]
            if part:
                needed = part.with_margin(level, bounds)
                x, origin = needed.halved().of(x, origin), needed.corner
                skip = None if skip is None else needed.of(skip)
            x = up(features, self.dropout_rate, train, name=f"up{level}")(x, skip)
        x = part.of(x, origin) if part else x[:, :height, :width]

        # In bfloat16, the logits of rare events would fall on steps of 3%, and tie.
        head = nn.Dense(1, bias_init=nn.initializers.constant(self.prior_logit), name="head")
        return head(x.astype(jnp.float32))[..., 0]
