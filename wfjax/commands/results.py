"""Scores as a table for the terminal."""

from typing import Any

from wfjax.progress import table

_COLUMNS = {
    "roc_auc": "ROC AUC",
    "average_precision": "AP",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "iou": "IoU",
}


def describe(results: dict[str, Any]) -> str:
    lines = [f"\nBest checkpoint: step {results['step']}"]
    for split in ("validation", "test"):
        if scores := results.get(split):
            rows = [[split, *_COLUMNS.values(), "tuned F1"]]
            for name, own in {"model": scores, **scores["baselines"]}.items():
                values = [*(own[key] for key in _COLUMNS), own["tuned"]["f1"]]
                rows.append([f"  {name}", *map(_number, values)])
            lines += [
                table(rows),
                f"  {scores['pixels']:,} pixels, prevalence {_number(scores['prevalence'], '.3g')}",
            ]
    if results["generated"]:
        lines.append(
            "These scores come from generated data. They say nothing about the real world."
        )
    return "\n".join(lines)


def _number(value: float | None, form: str = ".4f") -> str:
    return "-" if value is None else format(value, form)
