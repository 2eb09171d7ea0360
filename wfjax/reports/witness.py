"""Watching a held-out split go by: counts by block, for intervals, and examples to show."""

import dataclasses
import heapq
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
import scipy.sparse

from wfjax.tasks.task import Examples

Estimates = Mapping[str, float | None]

RESAMPLES = 500
# With fewer, a bootstrap says little, and single examples serve better.
MIN_BLOCKS = 5
_MAX_EXAMPLE_GROUPS = 200


class Case(NamedTuple):
    """One example, the model's outputs for it, and its weights."""

    example: Examples
    outputs: Any
    weights: np.ndarray


class Finding(NamedTuple):
    """What a judge makes of one example.

    Attributes:
        block: What the example shares its luck with, such as its week; None if nothing.
        ranks: For each gallery that may show the example, its claim to a place.
    """

    block: Hashable
    counts: np.ndarray
    ranks: dict[str, float]


class Judge(Protocol):
    """What a witness needs to know about a task."""

    block_name: str
    example_name: str
    gallery_size: int

    def finding(self, case: Case, number: int) -> Finding: ...

    def estimator(self, cells: np.ndarray) -> Callable[[np.ndarray], Estimates]:
        """Scores from the counts in these flat cells of a finding's array, all others being 0."""


@dataclasses.dataclass
class Witness:
    """Keeps only sums and a few examples, however long the split is."""

    judge: Judge
    _by_block: dict[Hashable, Any] = dataclasses.field(default_factory=dict)
    _by_example: dict[Hashable, Any] = dataclasses.field(default_factory=dict)
    _galleries: dict[str, list[tuple[float, int, Case]]] = dataclasses.field(default_factory=dict)
    _seen: int = 0

    def __call__(self, examples: Examples, outputs: Any, weights: np.ndarray) -> None:
        for row in np.flatnonzero(examples["weight"]):
            case = Case(
                *jax.tree.map(lambda each, row=row: each[row].copy(), (examples, outputs, weights))
            )
            finding = self.judge.finding(case, self._seen)
            counts = _sparse(finding.counts)
            groups = (
                (self._by_block, finding.block),
                (self._by_example, self._seen % _MAX_EXAMPLE_GROUPS),
            )
            for sums, key in groups:
                sums[key] = sums[key] + counts if key in sums else counts
            for name, rank in finding.ranks.items():
                heapq.heappush(
                    held := self._galleries.setdefault(name, []), (rank, self._seen, case)
                )
                if len(held) > self.judge.gallery_size:
                    heapq.heappop(held)
            self._seen += 1

    def gallery(self, name: str) -> list[Case]:
        return [case for *_, case in sorted(self._galleries.get(name, []), reverse=True)]

    def intervals(self) -> dict[str, Any]:
        """95% intervals, from drawing whole blocks with replacement."""
        by_block = len(self._by_block) >= MIN_BLOCKS
        sums = scipy.sparse.vstack(
            list((self._by_block if by_block else self._by_example).values())
        )
        cells, blocks = np.unique(sums.nonzero()[1]), sums.shape[0]
        sums, estimate = sums.tocsc()[:, cells].T, self.judge.estimator(cells)
        draws = np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
        estimates = [estimate(sums @ draw) for draw in draws]
        found: dict[str, Any] = {}
        for name in estimates[0]:
            values = [value for each in estimates if (value := each[name]) is not None]
            found[name] = np.percentile(values, (2.5, 97.5)).tolist() if values else None
        unit = (
            f"{blocks} {self.judge.block_name}"
            if by_block
            else f"{self._seen} {self.judge.example_name}"
        )
        return found | {"resampled": unit}


def _sparse(counts: np.ndarray) -> scipy.sparse.csr_array:
    cells = np.flatnonzero(counts.ravel() > 0)
    return scipy.sparse.csr_array((counts.ravel()[cells], cells, [0, len(cells)]), (1, counts.size))
