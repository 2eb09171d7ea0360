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
    """

    step: Int[Array, ""]
    variables: Variables
    optimizer_state: Any
