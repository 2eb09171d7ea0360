"""Decoders, from a backbone's five feature maps to one map of features."""

import functools
from collections.abc import Callable

from wfjax.models.decoders.deeplab import DeepLabV3
from wfjax.models.decoders.fpn import FeaturePyramid
from wfjax.models.decoders.unet import UNet

DECODERS: dict[str, Callable[..., FeaturePyramid | UNet | DeepLabV3]] = {
    "fpn": FeaturePyramid,
    "fpn_gn4": functools.partial(FeaturePyramid, groups=4),
    "unet": UNet,
    "deeplabv3": DeepLabV3,
}
