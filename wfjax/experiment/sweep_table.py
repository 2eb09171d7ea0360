"""One table from a sweep's runs. Test scores appear only for what validation has chosen."""

import itertools
import statistics
from collections.abc import Sequence
from typing import Any

from etils import epath

from wfjax import files
from wfjax.experiment.sweep import Candidate

Row = dict[str, Any]

DIVERGED_NAME = "diverged.txt"

# The first of each is what selects.
_FIRE_SCORES = ("roc_auc", "average_precision", "precision", "recall", "iou", "mean_iou")
_CLASS_SCORES = ("macro_f1", "accuracy")


def tabulate(candidates: Sequence[Candidate], workdir: epath.Path) -> list[Row]:
    rows = []
    for _, rivals in itertools.groupby(candidates, key=lambda each: each.label):
        scored = [(candidate, _runs(candidate, workdir)) for candidate in rivals]
        best = max(scored, key=lambda each: _mean_selection_score(each[1]))[0]
        rows += [_row(candidate, runs, workdir, candidate is best) for candidate, runs in scored]
    columns = dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row)
    return [{key: _cell(row.get(key)) for key in columns} for row in rows]


def as_csv(rows: Sequence[Row]) -> bytes:
    return files.as_csv([list(rows[0]), *(list(row.values()) for row in rows)])


def as_markdown(rows: Sequence[Row]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "".join(
        f"| {' | '.join(str(cell).replace('|', '/') for cell in line)} |\n" for line in lines
    )


def _runs(candidate: Candidate, workdir: epath.Path) -> list[Row]:
    paths = (workdir / trial.name / "results.json" for trial in candidate.trials)
    runs = [files.read_json(path) for path in paths if path.exists()]
    for run, split in itertools.product(runs if candidate.baseline else (), ("validation", "test")):
        if split in run:
            run[split] = run[split]["baselines"].get(candidate.baseline)
    return [run for run in runs if run["validation"]]


def _score_names(run: Row) -> tuple[str, ...]:
    return _FIRE_SCORES if "roc_auc" in run["validation"] else _CLASS_SCORES


def _mean_selection_score(runs: Sequence[Row]) -> float:
    return statistics.mean([run["validation"][_score_names(run)[0]] or 0 for run in runs] or [-1])


def _row(candidate: Candidate, runs: Sequence[Row], workdir: epath.Path, is_best: bool) -> Row:
    diverged = sum((workdir / trial.name / DIVERGED_NAME).exists() for trial in candidate.trials)
    done = f"{len(runs)} of {len(candidate.trials)}" + f", {diverged} diverged" * bool(diverged)
    row: Row = {"config": candidate.label, **candidate.point, "runs": done}
    if runs:
        names = _score_names(runs[0])
        row["data"] = "generated" if runs[0]["generated"] else runs[0]["dataset"]
        for name in names[:2]:
            values = [
                run["validation"][name] for run in runs if run["validation"][name] is not None
            ]
            row[f"validation {name}"] = statistics.mean(values) if values else None
            if len(values) > 1:
                row[f"validation {name} sd"] = statistics.stdev(values)
        if is_best:
            # As in ForestNet's Table 2: the test scores of the run that is best on validation.
            test = max(runs, key=lambda run: _mean_selection_score([run])).get("test") or {}
            row |= {"selected": "yes"} | {f"test {name}": test.get(name) for name in names}
    return row | {f"published {name}": value for name, value in candidate.published.items()}


def _cell(value: Any) -> Any:
    if isinstance(value, tuple):
        return " ".join(map(str, value))
    return float(f"{value:.4g}") if isinstance(value, float) else "" if value is None else value
