"""The residual blocks of the wildfire networks: pre-activation, with no bias or normalisation."""

import flax.linen as nn

from wfjax.models.conv import Conv, Image, max_pool

# Keras's default, which the paper's authors use. JAX's is 0.01.
_NEGATIVE_SLOPE = 0.3


class _Block(nn.Module):
    features: int
    dropout_rate: float
    train: bool

    def _activate(self, x: Image) -> Image:
        dropout = nn.Dropout(self.dropout_rate, deterministic=not self.train)
        return dropout(nn.leaky_relu(x, _NEGATIVE_SLOPE))


class Stem(_Block):
    """Keeps the size."""

    @nn.compact
    def __call__(self, x: Image) -> Image:
        y = self._activate(Conv(self.features, name="first")(x))
        return Conv(self.features, name="second")(y) + Conv(self.features, 1, name="shortcut")(x)


class DownBlock(_Block):
    """Halves the size. Pooling stands in for the first convolution."""

    @nn.compact
    def __call__(self, x: Image) -> Image:
        # The activation is monotonic, so pooling first gives the same on a quarter of the pixels.
        y = self._activate(nn.leaky_relu(max_pool(x), _NEGATIVE_SLOPE))
        shortcut = Conv(self.features, 1, name="shortcut")(x[:, ::2, ::2])
        return Conv(self.features, name="second")(y) + shortcut


class UpBlock(_Block):
    """Doubles the size, joining the encoder's features of that size if there are any."""

    @nn.compact
    def __call__(self, x: Image, skip: Image | None) -> Image:
        y = Conv(self.features, name="first")(
            None if skip is None else self._activate(skip), coarse=self._activate(x)
        )
        shortcut = Conv(self.features, 1, name="shortcut")(skip, coarse=x)
        return Conv(self.features, name="second")(self._activate(y)) + shortcut
