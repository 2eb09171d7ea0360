"""Image classifiers without their heads.

Each maps an image to features at strides 2, 4, 8, 16 and 32. With `dilated`, the last stage keeps
stride 16. Modules are named as in timm, so its weights load by name.
"""

import functools
from collections.abc import Callable

import flax.linen as nn

from wfjax.models.backbones.densenet import DenseNet
from wfjax.models.backbones.efficientnet import EfficientNet
from wfjax.models.backbones.resnet import ResNet
from wfjax.models.backbones.vit import VisionTransformer

BACKBONES: dict[str, Callable[..., nn.Module]] = {
    "efficientnet_b0": functools.partial(EfficientNet, width=1.0, depth=1.0),
    "efficientnet_b1": functools.partial(EfficientNet, width=1.0, depth=1.1),
    "efficientnet_b2": functools.partial(EfficientNet, width=1.1, depth=1.2),
    "efficientnet_b3": functools.partial(EfficientNet, width=1.2, depth=1.4),
    "resnet_tiny": functools.partial(ResNet, depths=(1, 1, 1, 1), width=16),
    "resnet18": functools.partial(ResNet, depths=(2, 2, 2, 2)),
    "resnet34": functools.partial(ResNet, depths=(3, 4, 6, 3)),
    "resnet50": functools.partial(ResNet, depths=(3, 4, 6, 3), bottleneck=True),
    "resnet101": functools.partial(ResNet, depths=(3, 4, 23, 3), bottleneck=True),
    "densenet121": functools.partial(DenseNet, depths=(6, 12, 24, 16)),
    "densenet169": functools.partial(DenseNet, depths=(6, 12, 32, 32)),
    "dinov2_small": functools.partial(VisionTransformer, width=384),
    "dinov2_base": functools.partial(VisionTransformer, width=768),
}
