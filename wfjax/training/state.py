"""Everything that training changes."""

from typing import Any

import flax.struct
from jaxtyping import Array, Int

Variables = dict[str, Any]


@flax.struct.dataclass
class TrainState:
    """Arrays only. Random keys and the position in the data follow from the seed and `step`.

    Attributes:
        variables: Flax's collections: `params`, and any that the model updates by itself.
        averaged: Their moving average over steps, if the run keeps one.
    """

    step: Int[Array, ""]
    variables: Variables
    optimizer_state: Any
    averaged: Variables | None = None

    @property
    def predicting(self) -> Variables:
        """The variables that are evaluated, and used once training is over."""
        return self.averaged or self.variables
