"""What the training loop needs to know about a problem."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

from jaxtyping import Array, Float, PRNGKeyArray, PyTree, UInt8

# A batch as it is stored, plus each example's `weight`, which is 0 for padding.
Examples = dict[str, Any]
# Sums, so that they add up across batches and hosts.
Counts = dict[str, Any]
Scores = dict[str, Any]
Picture = UInt8[Array, "height width 3"]


class Batch(NamedTuple):
    """Models see `inputs` only. Weight 0 marks whatever is neither learnt from nor scored."""

    inputs: PyTree[Array]
    labels: PyTree[Array]
    weights: Array


class Loss(NamedTuple):
    """A weighted sum, to be divided once by the weight of the whole global batch."""

    total: Float[Array, ""]
    weight: Float[Array, ""]


class Task(Protocol):
    """Everything but `summarize` and `baselines` is traced by `jax.jit`."""

    @property
    def selection_score(self) -> str:
        """The key of `summarize`'s result that the best checkpoint maximises on validation."""

    def prepare(self, examples: Examples, key: PRNGKeyArray | None = None) -> Batch:
        """Normalises stored examples, and augments them if given a key."""

    def loss(self, outputs: Any, batch: Batch) -> Loss: ...

    def count(self, outputs: Any, batch: Batch) -> Counts: ...

    def picture(self, outputs: Any, batch: Batch) -> Picture:
        """Some of a batch's labels beside their predictions."""

    def summarize(self, counts: Counts, validation: Counts) -> Scores:
        """Scores from a split's totals. Anything tuned is tuned on `validation`."""

    def baselines(self, training: Iterable[Examples]) -> dict[str, Callable[[Examples], Any]]:
        """Fits simpler predictors, each of which gives outputs like the model's."""
