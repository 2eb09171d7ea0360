"""The same networks in PyTorch, loaded with wfjax's weights."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

Weights = Mapping[str, np.ndarray]


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(array.transpose(3, 2, 0, 1).copy() if array.ndim == 4 else array)


def _conv(kernel: np.ndarray, bias: np.ndarray | None = None, stride: int = 1) -> nn.Conv2d:
    size, _, inputs, outputs = kernel.shape
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=bias is not None)
    conv.load_state_dict(
        {"weight": _tensor(kernel)} | ({} if bias is None else {"bias": _tensor(bias)})
    )
    return conv


def _act(x: torch.Tensor) -> torch.Tensor:
    return functional.leaky_relu(x, 0.3)


class EncoderDecoder(nn.Module):
    def __init__(self, weights: Weights, levels: int, skips: bool, days: int) -> None:
        super().__init__()
        self.levels, self.skips, self.days = levels, skips, days
        self.convs = nn.ModuleDict()
        for key, kernel in weights.items():
            if match := re.fullmatch(r"params/(\w+)/(\w+)/kernel", key):
                stride = 2 if match[1].startswith("down") and match[2] == "shortcut" else 1
                self.convs[f"{match[1]}_{match[2]}"] = _conv(kernel, stride=stride)
        self.head = _conv(weights["params/head/kernel"][None, None], weights["params/head/bias"])
        if days > 1:
            self.drive = _conv(weights["params/lstm/input_kernel"], weights["params/lstm/bias"])
            self.recur = _conv(weights["params/lstm/state_kernel"])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Takes each example's days as neighbouring rows of the batch."""
        convs, skips = self.convs, []
        x = convs["stem_second"](_act(convs["stem_first"](x))) + convs["stem_shortcut"](x)
        for level in range(self.levels):
            skips.append(x[self.days - 1 :: self.days])
            y = _act(_act(functional.max_pool2d(x, 2)))
            x = convs[f"down{level}_second"](y) + convs[f"down{level}_shortcut"](x)
        if self.days > 1:
            x = self._last_state(x)
        for level in reversed(range(self.levels)):
            x = functional.interpolate(x, scale_factor=2)
            x = torch.cat([x, skips[level]], 1) if self.skips else x
            y = _act(convs[f"up{level}_first"](_act(x)))
            x = convs[f"up{level}_second"](y) + convs[f"up{level}_shortcut"](x)
        return self.head(x)[:, 0]

    def _last_state(self, x: torch.Tensor) -> torch.Tensor:
        drives, hidden, cell = self.drive(x), x, 0.0
        for day in range(self.days):
            gates = drives[day :: self.days] + (self.recur(hidden) if day else 0)
            entry, forget, candidate, exit_ = gates.chunk(4, 1)
            cell = (forget + 1).sigmoid() * cell + entry.sigmoid() * candidate.tanh()
            hidden = exit_.sigmoid() * cell.tanh()
        return hidden


def feature_pyramid(weights: Weights) -> nn.Module:
    """segmentation-models-pytorch's FPN on timm's EfficientNet-B2."""
    import segmentation_models_pytorch as smp

    head = weights["params/segmenter/head/kernel"]
    model = smp.FPN(
        "tu-efficientnet_b2", encoder_weights=None, classes=head.shape[1], drop_path_rate=0.2
    )
    state = {_smp_name(key): _tensor(each) for key, each in weights.items()}
    state["segmentation_head.0.weight"] = _tensor(head[None, None])
    model.load_state_dict(model.state_dict() | state)

    # It resizes with aligned corners and wfjax does not, which costs the same.
    model.segmentation_head[1] = nn.Upsample(scale_factor=4, mode="bilinear")
    for module in list(model.decoder.modules()):
        if getattr(module, "upsample", None) is True:
            module.upsample = False
            module.block.append(nn.Upsample(scale_factor=2, mode="bilinear"))
    return model


def _smp_name(key: str) -> str:
    _, _, part, *modules, leaf = key.split("/")
    leaves = {"kernel": "weight", "scale": "weight", "mean": "running_mean", "var": "running_var"}
    path: Any = {"backbone": ["encoder.model", *modules], "head": ["segmentation_head.0"]}.get(part)
    if part == "decoder":
        kind, level, step = re.findall(r"([a-z]+)(\d)_?(\d?)", modules[0])[0]
        lateral = f"p{int(level) + 2}" + ".skip_conv" * (level != "3")
        branch = f"seg_blocks.{3 - int(level)}.block.{step}.block.{int(kind == 'norm')}"
        path = ["decoder", lateral if kind == "lateral" else branch]
    return ".".join([*path, leaves.get(leaf, leaf)])
