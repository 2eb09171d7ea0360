"""The final scores of a model, and of baselines on the same examples."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from wfjax.progress import progress
from wfjax.tasks.task import Counts, Examples, Scores, Task
from wfjax.training.loop import Batches, mean_loss
from wfjax.training.state import Variables
from wfjax.training.steps import Steps, total

MODEL = "model"
# For each split, the totals of the model and of each baseline.
Totals = dict[str, dict[str, Counts]]

_BASELINE_TRAINING_EXAMPLES = 4096


def count(
    steps: Steps,
    variables: Variables,
    batches: Batches,
    splits: list[str],
    watch: Callable[[Examples, Any, np.ndarray], None],
) -> Totals:
    """`watch` is shown each whole batch of the last split, with its outputs and weights."""
    task, prefetch = steps.task, steps.mesh.prefetch
    baselines = task.baselines(prefetch(batches.evaluation("train", _BASELINE_TRAINING_EXAMPLES)))

    @steps.compile
    def count_baselines(examples: Examples) -> dict[str, Counts]:
        batch = task.prepare(examples)
        return {name: task.count(predict(examples), batch) for name, predict in baselines.items()}

    @steps.compile
    def gather(examples: Examples, outputs: Any) -> tuple[Examples, Any, jax.Array]:
        return examples, outputs, task.prepare(examples).weights

    def counted(split: str) -> Iterator[dict[str, Counts]]:
        for examples in progress(
            prefetch(batches.evaluation(split)), f"Scoring {split}", "batches"
        ):
            outputs = steps.predict(variables, examples)
            yield {MODEL: steps.count(outputs, examples)} | count_baselines(examples)
            if split == splits[-1]:
                watch(*jax.device_get(gather(examples, outputs)))

    totals = {split: total(counted(split)) for split in splits}
    return {
        split: {name: own[name] for name in (MODEL, *baselines)} for split, own in totals.items()
    }


def summarize(task: Task, totals: Totals) -> dict[str, Scores]:
    """Anything tuned is tuned on the first split."""
    tuning = next(iter(totals.values()))
    scores = {}
    for split, counts in totals.items():
        own = {name: task.summarize(each, tuning[name]) for name, each in counts.items()}
        scores[split] = own.pop(MODEL) | {"loss": mean_loss(counts[MODEL]), "baselines": own}
    return scores
