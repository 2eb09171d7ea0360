"""Settings of the training loop. docs/configs.md explains each field."""

import dataclasses
from typing import Literal

from wfjax.errors import require
from wfjax.settings.fields import check_ranges

MAX_STEPS = 10_000_000


@dataclasses.dataclass(frozen=True)
class TrainSettings:
    """Where `steps` or `evaluate_every_steps` is 0, it follows from the length of an epoch."""

    batch_size: int = 64
    micro_batches: int = 1
    epochs: int = 100
    steps: int = 0
    learning_rate: float = 1e-4
    schedule: Literal["constant", "cosine"] = "constant"
    weight_decay: float = 0.0
    average_decay: float = 0.0
    frozen: tuple[str, ...] = ()
    slowed: tuple[str, ...] = ()
    slowdown: tuple[float, ...] = (10.0, 100.0)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    evaluate_every_steps: int = 0
    log_every_steps: int = 50
    checkpoint_every_steps: int = 1000

    def __post_init__(self) -> None:
        ranges = {
            "batch_size": (1, 65_536),
            "micro_batches": (1, self.batch_size),
            "epochs": (1, 100_000),
            "steps": (0, MAX_STEPS),
            "learning_rate": (0, float("inf")),
            "weight_decay": (0, 100),
            "average_decay": (0, 0.99999),
            "evaluate_every_steps": (0, MAX_STEPS),
            "log_every_steps": (1, MAX_STEPS),
            "checkpoint_every_steps": (1, MAX_STEPS),
        }
        check_ranges(self, "train", ranges)
        require(
            len(self.slowdown) == 2 and all(1 <= each <= 1e6 for each in self.slowdown),
            "train.slowdown takes two numbers from 1 to a million, such as 10,100.",
        )

    def resolved(self, training_examples: int) -> TrainSettings:
        epoch_steps = -(-training_examples // self.batch_size)
        return dataclasses.replace(
            self,
            steps=self.steps or -(-self.epochs * training_examples // self.batch_size),
            evaluate_every_steps=self.evaluate_every_steps or epoch_steps,
        )
