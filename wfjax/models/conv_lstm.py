"""The convolutional LSTM (Shi et al. 2015), without peepholes, as in Keras."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from wfjax.models.conv import Image, convolve

State = tuple[Image, Image]


class ConvLSTM(nn.Module):
    """Returns the last hidden state of

    i, f, g, o = split(W * x_t + U * h_{t-1} + b)
    c_t = sigmoid(f + 1) c_{t-1} + sigmoid(i) tanh(g)
    h_t = sigmoid(o) tanh(c_t)

    where * is a 3 x 3 convolution, and h and c start at zero.
    """

    features: int

    @nn.compact
    def __call__(self, x: Float[Array, "batch days height width channels"]) -> Image:
        batch, days, height, width, channels = x.shape
        gates, glorot = 4 * self.features, nn.initializers.glorot_uniform()
        input_kernel = self.param("input_kernel", glorot, (3, 3, channels, gates))
        state_kernel = self.param("state_kernel", glorot, (3, 3, self.features, gates))
        bias = self.param("bias", nn.initializers.zeros, (gates,))
        state_kernel = state_kernel.astype(x.dtype)

        def step(state: State, drive: Image) -> tuple[State, None]:
            hidden, cell = state
            return _update(drive + convolve(hidden, state_kernel), cell, x.dtype), None

        # The input's half does not depend on the state: one large convolution serves all days.
        drives = convolve(x.reshape(-1, height, width, channels), input_kernel.astype(x.dtype))
        drives = (drives + bias).reshape(batch, days, height, width, gates).swapaxes(0, 1)
        first = _update(drives[0], jnp.zeros(()), x.dtype)
        # A week is short, and unrolled days share the work on their kernel.
        (hidden, _), _ = jax.lax.scan(step, first, drives[1:], unroll=True)
        return hidden


def _update(gates: Image, cell: Image, dtype: jnp.dtype) -> State:
    """The cell accumulates over days, so it stays in float32."""
    entry, forget, candidate, exit_ = jnp.split(gates, 4, axis=-1)
    cell = nn.sigmoid(forget + 1) * cell + nn.sigmoid(entry) * jnp.tanh(candidate)
    return (nn.sigmoid(exit_) * jnp.tanh(cell)).astype(dtype), cell
