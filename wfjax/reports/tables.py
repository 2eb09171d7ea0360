"""A run's scores as rows of text, for the terminal and the report alike."""

from collections.abc import Mapping
from typing import Any

from wfjax.reports.published import Rows as Published

Scores = Mapping[str, Any]
Rows = list[list[str]]

NAMES = {
    "roc_auc": "ROC AUC",
    "average_precision": "AP",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "iou": "IoU",
    "mean_iou": "mean IoU",
    "macro_f1": "macro F1",
    "accuracy": "accuracy",
}


def held_out(results: Scores) -> dict[str, Scores]:
    return {split: results[split] for split in ("validation", "test") if split in results}


def number(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None else format(value, form)


def against_baselines(heading: str, scores: Scores, published: Published) -> Rows:
    keys = [key for key in NAMES if key in scores]
    form = ".4f" if "roc_auc" in scores else ".3f"

    def row(name: str, own: Scores) -> list[str]:
        tuned = [number(own.get("tuned", {}).get("f1"), form)] * ("tuned" in scores)
        return [name, *(number(own.get(key), form) for key in keys), *tuned]

    rows = [[heading, *(NAMES[key] for key in keys), *["tuned F1"] * ("tuned" in scores)]]
    rows.append(row("model", scores))
    for end, name in enumerate(("95% from", "95% to") * ("intervals" in scores)):
        rows.append(
            row(f"  {name}", {key: (scores["intervals"][key] or [None] * 2)[end] for key in keys})
        )
    rows += [row(name.replace("_", " "), own) for name, own in scores.get("baselines", {}).items()]
    return rows + [row(f"published: {name}", own) for name, own in published.items()]


def per_class(heading: str, scores: Scores) -> Rows:
    return [[heading, "precision", "recall", "F1", "support"]] + [
        [name, *(number(own[key]) for key in ("precision", "recall", "f1")), f"{own['support']:,}"]
        for name, own in scores["per_class"].items()
    ]


def whole_maps(splits: Mapping[str, Scores]) -> Rows:
    header = ["whole maps", "maps", "ROC AUC", "AP", "prevalence", "fire pixels", "expected"]
    return [header] + [
        [
            split,
            str(len(own["fire_pixels_by_date"])),
            *(number(own[key], ".4f") for key in ("roc_auc", "average_precision")),
            number(own["prevalence"], ".3g"),
            *(number(own[f"{key}_fire_pixels"], ",.0f") for key in ("observed", "expected")),
        ]
        for split, scores in splits.items()
        if (own := scores.get("whole_maps"))
    ]


def classifiers(splits: Mapping[str, Scores]) -> Rows:
    """In the form of Table A3 of Irvin et al. (2020)."""
    scores = [f"{split} {score}" for split in splits for score in ("acc", "F1")]
    return [["model", "by", "predictors", *scores]] + [
        [
            *name.split("/"),
            *(
                number(own["baselines"][name][key])
                for own in splits.values()
                for key in ("accuracy", "macro_f1")
            ),
        ]
        for name in splits["validation"]["baselines"]
    ]


def size(scores: Scores) -> str:
    if "prevalence" in scores:
        return f"{scores['pixels']:,} pixels, prevalence {number(scores['prevalence'], '.3g')}"
    total = sum(own["support"] for own in scores["per_class"].values())
    return f"{total:,} {'events' if 'events' in scores else 'pixels'}"
