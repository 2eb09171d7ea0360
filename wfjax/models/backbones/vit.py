"""A vision transformer (Dosovitskiy et al. 2021), as DINOv2 has it (Oquab et al. 2024)."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from wfjax.models.backbones.stochastic_depth import sometimes_skipped
from wfjax.models.conv import Conv, Image, mean_pool, resize

# An image of one row, so that a dense layer is a 1 x 1 convolution.
Tokens = Float[Array, "batch 1 tokens features"]

_PATCH = 14
_HEAD_FEATURES = 64
# The side, in patches, of the images that the positions were learnt on.
_LEARNT_SIDE = 37


def _dense(x: Tokens, features: int, name: str) -> Tokens:
    return Conv(features, 1, use_bias=True, name=name)(x)


def _gelu(x: Tokens) -> Tokens:
    """JAX's exact one goes through `erfc`, which is slower on a CPU."""
    return x * (1 + jax.lax.erf(x * math.sqrt(0.5))) / 2


class _LayerScale(nn.Module):
    @nn.compact
    def __call__(self, x: Tokens) -> Tokens:
        return x * self.param("gamma", nn.initializers.constant(0.1), x.shape[-1:]).astype(x.dtype)


class _PatchEmbedding(nn.Module):
    """A convolution whose windows do not overlap, which is one matrix product."""

    width: int

    @nn.compact
    def __call__(self, image: Image) -> Image:
        batch, height, width, bands = image.shape
        shape = (_PATCH, _PATCH, bands, self.width)
        kernel = self.param("kernel", nn.initializers.lecun_normal(), shape)
        bias = self.param("bias", nn.initializers.zeros, shape[-1:])
        patches = image.reshape(batch, height // _PATCH, _PATCH, width // _PATCH, _PATCH, bands)
        return jnp.einsum("bhiwjc,ijcf->bhwf", patches, kernel.astype(image.dtype)) + bias


class _Block(nn.Module):
    position: float

    @nn.compact
    def __call__(self, x: Tokens, train: bool) -> Tokens:
        batch, _, tokens, features = x.shape
        y = _dense(nn.LayerNorm(dtype=x.dtype, name="norm1")(x), 3 * features, "attn.qkv")
        query, key, value = jnp.unstack(y.reshape(batch, tokens, 3, -1, _HEAD_FEATURES), axis=2)
        y = jax.nn.dot_product_attention(query, key, value).reshape(x.shape)
        y = _LayerScale(name="ls1")(_dense(y, features, "attn.proj"))
        x += sometimes_skipped(y, self.position, train)

        y = _dense(nn.LayerNorm(dtype=x.dtype, name="norm2")(x), 4 * features, "mlp.fc1")
        y = _LayerScale(name="ls2")(_dense(_gelu(y), features, "mlp.fc2"))
        return x + sometimes_skipped(y, self.position, train)


class VisionTransformer(nn.Module):
    """It has one resolution, so its maps are those after each quarter of its blocks, resized.

    The halved image stands in for the features at stride 2.
    """

    width: int
    depth: int = 12
    dilated: bool = False

    @nn.compact
    def __call__(self, image: Image, train: bool) -> list[Image]:
        batch, height, width, _ = image.shape
        rows, cols = math.ceil(height / _PATCH), math.ceil(width / _PATCH)
        x = self._embedded(resize(image, rows * _PATCH, cols * _PATCH))
        features, norm = [mean_pool(image)], nn.LayerNorm(dtype=x.dtype, name="norm")
        strides = iter((4, 8, 16, 16 if self.dilated else 32))
        for index in range(self.depth):
            x = _Block(index / self.depth, name=f"blocks.{index}")(x, train)
            if (index + 1) % (self.depth // 4) == 0:
                patches, stride = norm(x[:, :, 1:]).reshape(batch, rows, cols, -1), next(strides)
                features.append(resize(patches, height // stride, width // stride))
        return features

    def _embedded(self, image: Image) -> Tokens:
        """The class token, then the patches, each with its position added."""
        patches = _PatchEmbedding(self.width, name="patch_embed.proj")(image)
        small = nn.initializers.normal(0.02)
        token = self.param("cls_token", small, (1, 1, self.width))
        positions = self.param("pos_embed", small, (1, 1 + _LEARNT_SIDE**2, self.width))
        grid = positions[0, 1:].reshape(_LEARNT_SIDE, _LEARNT_SIDE, -1)
        patches += jax.image.resize(grid, patches.shape[1:], "cubic")
        first = jnp.broadcast_to(token + positions[:, :1], (len(image), 1, 1, self.width))
        row = patches.reshape(len(image), 1, -1, self.width)
        return jnp.concatenate([first, row], axis=2).astype(image.dtype)
