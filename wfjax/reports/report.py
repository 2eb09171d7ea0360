"""What each kind of run's report says."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from wfjax.reports import class_plots, fire_plots, judges, plots, published, tables
from wfjax.reports.page import Picture, Section, Table, render
from wfjax.reports.witness import RESAMPLES, Witness
from wfjax.tasks.task import Counts
from wfjax.version import __version__

_FIRE_SCORES = (
    "Fire is rare, so read average precision (AP) against the prevalence, which is what chance "
    "gets. Precision, recall, F1 and IoU are at the network's own 0.5, and tuned F1 is at the best "
    "threshold on validation. "
)


@dataclasses.dataclass(frozen=True)
class Evidence:
    """What a network's report needs beyond its results. All but the log is of the last split."""

    log: Sequence[Mapping[str, Any]]
    counts: Mapping[str, Counts]
    witness: Witness
    map_png: bytes | None = None


def report(
    name: str,
    results: dict[str, Any],
    metadata: dict[str, Any],
    settings: Mapping[str, Any],
    evidence: Evidence | None = None,
) -> bytes:
    """`settings` is the flattened config. The scikit-learn baselines have no `evidence`."""
    splits = tables.held_out(results)
    theirs = published.for_dataset(results["dataset"], metadata)
    with plots.styled():
        if evidence is None:
            sections = _classifiers(results, theirs)
        else:
            is_fire = "roc_auc" in next(iter(splits.values()))
            own = (_fire if is_fire else _classes)(results, evidence)
            sections = [_scores(splits, theirs, _FIRE_SCORES * is_fire), *own]
            sections += _training(results, evidence, "roc_auc" if is_fire else "macro_f1")
    step = f", at step {results['step']:,}" if "step" in results else ""
    return render(
        name,
        f"Scored on {results['dataset']}{step}. wfjax {__version__}.",
        results["generated"],
        sections,
        Table("", [["key", "value"], *([key, str(value)] for key, value in settings.items())]),
    )


def _last(results: Mapping[str, Any]) -> tuple[str, Mapping[str, Any]]:
    return list(tables.held_out(results).items())[-1]


def _scores(splits: Mapping[str, tables.Scores], theirs: published.Rows, advice: str) -> Section:
    split, scores = _last(splits)
    return Section(
        "Scores",
        f"{advice}Intervals come from {RESAMPLES} draws of the {split} split's "
        f"{scores['intervals']['resampled']}, with replacement. Validation chose the checkpoint, "
        "so its scores are a little flattering.",
        [
            Table(
                f"{name.capitalize()}: {tables.size(own)}",
                tables.against_baselines("", own, theirs if name == "test" else {}),
            )
            for name, own in reversed(list(splits.items()))
        ],
    )


def _fire(results: dict[str, Any], evidence: Evidence) -> list[Section]:
    split, scores = _last(results)
    histograms = {name: own["histogram"] for name, own in evidence.counts.items()}
    sections = [
        Section("Curves", pictures=[fire_plots.curves(histograms, scores.get("whole_maps"), split)])
    ]
    if "whole_maps" in scores:
        caption = "Of the test dates that were mapped, the one with most fire."
        sections.append(
            Section(
                "Whole maps",
                "Tiles are picked for their fires, so the scores above flatter a map. These are of "
                "every observed pixel of the region, calibrated on the validation dates.",
                [Table("", tables.whole_maps(tables.held_out(results)))],
                [Picture(caption, png) for png in [evidence.map_png] if png],
            )
        )
    captions = {
        judges.TYPICAL: "Tiles with fire, taken at random.",
        judges.WORST: "The worst misses.",
        judges.FALSE_ALARMS: "The worst false alarms.",
    }
    channels = list(scores["importance"]["loss_rise"])
    galleries = [
        fire_plots.gallery(cases, channels, caption)
        for name, caption in captions.items()
        if (cases := evidence.witness.gallery(name))
    ]
    text = (
        f"From the {split} split, with the inputs that matter most, each on a scale of its own. "
        "Fire is orange, and grey is missing or unseen. Predictions here are not calibrated."
    )
    return [*sections, Section("Examples", text, pictures=galleries)]


def _classes(results: dict[str, Any], evidence: Evidence) -> list[Section]:
    split, scores = _last(results)
    draw = class_plots.driver_gallery if "events" in scores else class_plots.land_cover_gallery
    galleries = [
        draw(cases, list(scores["per_class"]), caption)
        for name, caption in (
            (judges.TYPICAL, "Taken at random."),
            (judges.WORST, "The worst errors."),
        )
        if (cases := evidence.witness.gallery(name))
    ]
    text = f"From the {split} split. Each image is stretched for display."
    return [_by_class(split, scores), Section("Examples", text, pictures=galleries)]


def _by_class(split: str, scores: tables.Scores) -> Section:
    return Section(
        "By class",
        tables=[Table("", tables.per_class(split, scores))],
        pictures=[class_plots.confusion(scores["confusion"], list(scores["per_class"]), split)],
    )


def _training(results: dict[str, Any], evidence: Evidence, score: str) -> list[Section]:
    split, scores = _last(results)
    curves = plots.learning_curves(evidence.log, score, tables.NAMES[score], results["step"])
    return [
        Section("Which inputs matter", pictures=[plots.importance(scores["importance"], split)]),
        Section("Training", pictures=[curves]),
    ]


def _classifiers(results: dict[str, Any], theirs: published.Rows) -> list[Section]:
    split, scores = _last(results)
    low, high = scores["accuracy_interval"]
    best = {key: scores[key] for key in ("macro_f1", "accuracy")}
    return [
        Section(
            "Scores",
            f"The best on validation is {results['best']}. Its {split} accuracy has a 95% interval "
            f"of {low:.3f} to {high:.3f} (Wilson's).",
            [
                Table("The best", tables.against_baselines(split, best, theirs)),
                Table("Every classifier", tables.classifiers(tables.held_out(results))),
            ],
        ),
        _by_class(split, scores),
    ]
