"""The work that is timed."""

import dataclasses

from wfjax.experiment.config import ConfigFile, resolve
from wfjax.settings.spec import Spec

TORCH = ("PyTorch", "PyTorch compiled")
SMP = ("smp", "smp compiled")
_PAPER_CHIPS: dict[str, object] = {"data.image_size": 332, "task.crop_size": 160}


@dataclasses.dataclass(frozen=True)
class Case:
    """`size` is a map's side, a count of regions, or a run's steps."""

    name: str
    kind: str
    config: str
    overrides: dict[str, object]
    unit: str
    peers: tuple[str, ...]
    size: int = 0

    @property
    def spec(self) -> Spec:
        return resolve(ConfigFile.find(self.config).load(), self.overrides)


def _step(config: str, batch: int, note: str = "", **overrides: object) -> Case:
    is_forest = config.startswith("forestnet")
    changes = {key.replace("__", "."): value for key, value in overrides.items()}
    return Case(
        f"step {config}{note}, batch {batch}",
        "forest_step" if is_forest else "fire_step",
        config,
        {"train.batch_size": batch} | changes,
        "examples/s",
        SMP if is_forest else (*TORCH, "Keras"),
    )


def _pipeline(config: str, note: str = "", tile_size: int = 128) -> Case:
    overrides: dict[str, object] = {"data.tile_size": tile_size, "train.batch_size": 16}
    return Case(
        f"input {config}{note}", "pipeline", config, overrides, "examples/s", ("tf.data, gzip",)
    )


def _map(size: int) -> Case:
    return Case(f"map {size} x {size}", "fire_map", "daily_unet", {}, "megapixels/s", TORCH, size)


def _drivers(count: int, note: str = "", crop_size: int = 160) -> Case:
    overrides: dict[str, object] = {"task.crop_size": crop_size}
    return Case(
        f"drivers of {count} regions{note}",
        "drivers",
        "forestnet:cnn",
        overrides,
        "regions/s",
        SMP,
        count,
    )


def _train(steps: int, note: str = "", tile_size: int = 64) -> Case:
    overrides: dict[str, object] = {"data.tile_size": tile_size, "train.batch_size": 16}
    return Case(
        f"train {steps} steps{note}",
        "train",
        "daily_unet",
        overrides,
        "examples/s",
        ("bare step",),
        steps,
    )


MAIN = (
    _step("daily_autoencoder", 8),
    _step("daily_unet", 8),
    _step("seq_autoencoder", 4),
    _step("seq_unet", 4),
    _step("forestnet:cnn", 16),
    _pipeline("daily_unet"),
    _pipeline("seq_unet"),
    Case("input forestnet", "pipeline", "forestnet:demo", _PAPER_CHIPS, "examples/s", ()),
    _map(2048),
    _drivers(500),
    _train(400),
)
# Sizes that nothing was tuned on.
OTHER = (
    _step("daily_autoencoder", 6, ", widths 64 to 256", model__widths=(64, 128, 256, 256)),
    _step("daily_unet", 3, ", 256 px", data__tile_size=256),
    _step("daily_unet", 32, ", 96 px", data__tile_size=96),
    _step("seq_autoencoder", 6, ", 96 px", data__tile_size=96),
    _step("seq_unet", 1, ", 256 px", data__tile_size=256),
    _step("forestnet:cnn", 6, ", 256 px", task__crop_size=256),
    _pipeline("daily_unet", ", 256 px", 256),
    _pipeline("seq_unet", ", 96 px", 96),
    _map(1100),
    _drivers(300, ", 96 px", 96),
    _train(150, ", 96 px", 96),
)
# The configs' own batches, and more to predict. The main sizes would leave an accelerator idle.
ACCELERATOR = (
    _step("daily_autoencoder", 64),
    _step("daily_unet", 64),
    _step("seq_autoencoder", 64),
    _step("seq_unet", 64),
    _step("forestnet:cnn", 16),
    _map(4096),
    _drivers(2000),
)
SIZES = {"main": MAIN, "other": OTHER, "accelerator": ACCELERATOR}
