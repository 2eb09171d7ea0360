"""Scores as tables for the terminal."""

from typing import Any

from wfjax.progress import table

Scores = dict[str, Any]

_FIRE_COLUMNS = {
    "roc_auc": "ROC AUC",
    "average_precision": "AP",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "iou": "IoU",
}


def describe(results: dict[str, Any]) -> str:
    splits: dict[str, Scores] = {
        split: results[split] for split in ("validation", "test") if split in results
    }
    if "best" in results:
        lines = ["", _baselines(splits), f"Best on validation: {results['best']}"]
    else:
        lines = ["", f"Best checkpoint: step {results['step']}"]
        for split, scores in splits.items():
            lines += _fire(split, scores) if "roc_auc" in scores else _classes(split, scores)
    if results["generated"]:
        lines.append(
            "These scores come from generated data. They say nothing about the real world."
        )
    return "\n".join(lines)


def _fire(split: str, scores: Scores) -> list[str]:
    rows = [[split, *_FIRE_COLUMNS.values(), "tuned F1"]]
    for name, own in {"model": scores, **scores["baselines"]}.items():
        rows.append(
            [
                f"  {name}",
                *(_number(own[key]) for key in _FIRE_COLUMNS),
                _number(own["tuned"]["f1"]),
            ]
        )
    return [
        table(rows),
        f"  {scores['pixels']:,} pixels, prevalence {_number(scores['prevalence'], '.3g')}",
    ]


def _classes(split: str, scores: Scores) -> list[str]:
    rows = [[split, "precision", "recall", "F1", "support"]]
    for name, own in scores["per_class"].items():
        rows.append(
            [
                f"  {name}",
                *(_number(own[key], ".3f") for key in ("precision", "recall", "f1")),
                f"{own['support']:,}",
            ]
        )
    interval = (
        " (95%: {:.3f} to {:.3f})".format(*scores["accuracy_interval"])
        if "accuracy_interval" in scores
        else ""
    )
    return [
        table(rows),
        f"  macro F1 {_number(scores['macro_f1'], '.3f')}, accuracy "
        f"{_number(scores['accuracy'], '.3f')}{interval}",
    ]


def _baselines(splits: dict[str, Scores]) -> str:
    """In the form of Table A3 of Irvin et al. (2020)."""
    rows = [
        [
            "model",
            "by",
            "predictors",
            *(f"{split} {score}" for split in splits for score in ("acc", "F1")),
        ]
    ]
    for name in splits["validation"]["baselines"]:
        own = [scores["baselines"][name] for scores in splits.values()]
        rows.append(
            [
                *name.split("/"),
                *(_number(each[key], ".3f") for each in own for key in ("accuracy", "macro_f1")),
            ]
        )
    return table(rows)


def _number(value: float | None, form: str = ".4f") -> str:
    return "-" if value is None else format(value, form)
