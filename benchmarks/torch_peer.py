"""PyTorch with channels last, eager or compiled. Its inputs come ready and normalised."""

import itertools
import pathlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from benchmarks import torch_networks
from benchmarks.cases import Case
from benchmarks.timing import Measurement, measure, require_same

_ON_GPU = torch.cuda.is_available()
_DEVICE = "cuda" if _ON_GPU else "cpu"
_TILE, _TILE_STEP = 128, 96
_INFERENCE_BATCH = 64 if _ON_GPU else 4


def fire_step(case: Case, scratch: pathlib.Path, compiled: bool) -> Measurement:
    model, sample = _checked(case, scratch)
    x = _images(
        np.random.default_rng(0).standard_normal((case.spec.train.batch_size, *sample[1:]), "f")
    )
    labels = (torch.rand(case.spec.train.batch_size, *x.shape[-2:], device=_DEVICE) < 0.01).float()
    valid, fire_weight = torch.ones_like(labels), torch.tensor(3.0, device=_DEVICE)

    def loss() -> torch.Tensor:
        total = functional.binary_cross_entropy_with_logits(
            model(x).float(), labels, valid, reduction="sum", pos_weight=fire_weight
        )
        return total / valid.sum()

    return _train(model, loss, len(labels), compiled)


def forest_step(case: Case, scratch: pathlib.Path, compiled: bool) -> Measurement:
    model, sample = _checked(case, scratch)
    x = _images(
        np.random.default_rng(0).standard_normal((case.spec.train.batch_size, *sample[1:]), "f")
    )
    labels = torch.randint(4, (len(x),), device=_DEVICE)
    region = (torch.rand(len(x), *x.shape[-2:], device=_DEVICE) < 0.5).float()

    def loss() -> torch.Tensor:
        logits = model(x).float()
        pixels = functional.cross_entropy(
            logits, labels[:, None, None].expand_as(region), reduction="none"
        )
        mean = (logits * region[:, None]).sum((2, 3)) / region.sum((1, 2))[:, None]
        return (pixels * region).sum() / region.sum() + functional.cross_entropy(mean, labels)

    return _train(model, loss, len(x), compiled)


def fire_map(case: Case, scratch: pathlib.Path, compiled: bool) -> Measurement:
    model, sample = _checked(case, scratch)
    forward = _predictor(model, compiled)
    layers = np.random.default_rng(0).standard_normal((case.size, case.size, sample[-1]), "f")
    starts = sorted({*range(0, case.size - _TILE, _TILE_STEP), case.size - _TILE})
    tiles = [
        np.s_[row : row + _TILE, col : col + _TILE]
        for row, col in itertools.product(starts, starts)
    ]

    def work(tiles: list[Any]) -> np.ndarray:
        total, count = np.zeros((2, case.size, case.size), np.float32)
        for first in range(0, len(tiles), _INFERENCE_BATCH):
            own = tiles[first : first + _INFERENCE_BATCH]
            x = np.stack([layers[tile] for tile in own + own[:1] * (_INFERENCE_BATCH - len(own))])
            for tile, values in zip(own, forward(x).sigmoid().cpu().numpy(), strict=False):
                total[tile] += values
                count[tile] += 1
        return total / np.maximum(count, 1)

    return measure(lambda: work(tiles), case.size**2 / 1e6, lambda: work(tiles[:8]))


def drivers(case: Case, scratch: pathlib.Path, compiled: bool) -> Measurement:
    model, sample = _checked(case, scratch)
    forward = _predictor(model, compiled)
    images = np.random.default_rng(0).standard_normal((case.size, *sample[1:]), "f")
    region = torch.ones(sample[1:3], device=_DEVICE)

    def work(count: int) -> None:
        for first in range(0, count, _INFERENCE_BATCH):
            logits = forward(images[np.arange(first, first + _INFERENCE_BATCH) % count])
            ((logits * region).sum((2, 3)) / region.sum()).softmax(1).cpu()

    return measure(lambda: work(case.size), case.size, lambda: work(8))


def _images(x: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(x.reshape(-1, *x.shape[-3:])).to(_DEVICE).permute(0, 3, 1, 2)


def _checked(case: Case, scratch: pathlib.Path) -> tuple[torch.nn.Module, tuple[int, ...]]:
    """The network, once it has given wfjax's output, and the shape of a batch of one."""
    weights, sample, spec = (
        np.load(scratch / "weights.npz"),
        np.load(scratch / "sample.npz"),
        case.spec,
    )
    if case.kind.startswith("fire"):
        model = torch_networks.EncoderDecoder(
            weights, len(spec.model.widths), spec.model.skips, spec.data.input_days
        )
    else:
        model = torch_networks.feature_pyramid(weights)
    with torch.no_grad():
        found = model.eval()(_images(sample["x"]).cpu())
    require_same((found.movedim(1, -1) if found.ndim == 4 else found).numpy(), sample["y"])
    torch.backends.cudnn.benchmark = True
    return model.to(_DEVICE, memory_format=torch.channels_last), sample["x"].shape


def _predictor(model: torch.nn.Module, compiled: bool) -> Callable[[np.ndarray], torch.Tensor]:
    forward = torch.compile(model, options={"freezing": True}) if compiled else model
    return torch.no_grad()(lambda x: forward(_images(x)))


def _train(
    model: torch.nn.Module, loss: Callable[[], torch.Tensor], batch: int, compiled: bool
) -> Measurement:
    optimizer = torch.optim.AdamW(model.train().parameters(), 1e-4, fused=True)
    loss = torch.compile(loss) if compiled else loss

    def work() -> None:
        optimizer.zero_grad()
        with torch.autocast(_DEVICE, torch.bfloat16, enabled=_ON_GPU):
            value = loss()
        value.backward()
        optimizer.step()
        value.item()

    found = measure(work, batch)
    return found | ({"peak_gb": torch.cuda.max_memory_allocated() / 1e9} if _ON_GPU else {})
