"""Decoders, from a backbone's five feature maps to one map of features."""

from wfjax.models.decoders.deeplab import DeepLabV3
from wfjax.models.decoders.fpn import FeaturePyramid
from wfjax.models.decoders.linear import Linear
from wfjax.models.decoders.unet import UNet

DECODERS: dict[str, type[FeaturePyramid | UNet | DeepLabV3 | Linear]] = {
    "fpn": FeaturePyramid,
    "unet": UNet,
    "deeplabv3": DeepLabV3,
    "linear": Linear,
}
