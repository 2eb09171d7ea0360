"""Scores, and what was written, for the terminal."""

from typing import Any

from etils import epath

from wfjax.progress import table
from wfjax.reports import tables

GENERATED = "This comes from generated data. It says nothing about the real world."


def describe(results: dict[str, Any], paths: dict[str, epath.Path]) -> str:
    splits = tables.held_out(results)
    if "best" in results:
        lines = ["", table(tables.classifiers(splits)), f"Best on validation: {results['best']}"]
    else:
        lines = ["", f"Best checkpoint: step {results['step']}"]
        for split, scores in splits.items():
            lines += [table(tables.against_baselines(split, scores, {})), tables.size(scores), ""]
        if "per_class" in scores:
            lines.append(table(tables.per_class(split, scores)))
        if "whole_maps" in scores:
            lines.append(table(tables.whole_maps(splits)))
    if results["generated"]:
        lines.append(GENERATED)
    return "\n".join(lines + [f"{name}: {path}" for name, path in paths.items() if path.exists()])
