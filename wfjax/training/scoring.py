"""The final scores of a model, and of baselines on the same examples."""

from typing import Any

from wfjax.progress import progress
from wfjax.tasks.task import Counts, Examples, Scores
from wfjax.training.loop import Batches, mean_loss
from wfjax.training.state import Variables
from wfjax.training.steps import Steps, total

_BASELINE_TRAINING_EXAMPLES = 4096


def score(
    steps: Steps, variables: Variables, batches: Batches, splits: list[str]
) -> dict[str, Scores]:
    """Scores each of `splits`. Anything tuned is tuned on the first."""
    task, prefetch = steps.task, steps.mesh.prefetch
    baselines = task.baselines(prefetch(batches.evaluation("train", _BASELINE_TRAINING_EXAMPLES)))

    @steps.compile
    def count_baselines(examples: Examples) -> dict[str, Counts]:
        batch = task.prepare(examples)
        return {name: task.count(predict(examples), batch) for name, predict in baselines.items()}

    def count(split: str) -> dict[str, Any]:
        return total(
            {"model": steps.evaluate(variables, examples), "baselines": count_baselines(examples)}
            for examples in progress(
                prefetch(batches.evaluation(split)), f"Scoring {split}", "batches"
            )
        )

    counts = {split: count(split) for split in splits}
    tuning = counts[splits[0]]
    return {
        split: task.summarize(own["model"], tuning["model"])
        | {
            "loss": mean_loss(own["model"]),
            "baselines": {
                name: task.summarize(own["baselines"][name], tuning["baselines"][name])
                for name in baselines
            },
        }
        for split, own in counts.items()
    }
