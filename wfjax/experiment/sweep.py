"""The trials of a sweep: configs, times a grid, times seeds."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from wfjax import files
from wfjax.errors import choose, require, require_between
from wfjax.experiment.config import ConfigFile, flatten, resolve
from wfjax.settings.spec import Spec

MAX_TRIALS = 10_000


@dataclasses.dataclass(frozen=True)
class Trial:
    """`name` is its folder's, and stays the same when the grid grows."""

    name: str
    spec: Spec


@dataclasses.dataclass(frozen=True)
class Candidate:
    """One row of the table: a config at one point of the grid, with a trial for each seed.

    Attributes:
        baseline: Which of a run's baselines the row shows, in place of its own scores.
    """

    label: str
    point: dict[str, Any]
    trials: list[Trial]
    published: Mapping[str, float]
    baseline: str


def candidates(
    config: str,
    overrides: Mapping[str, str],
    varied: Mapping[str, Sequence[str]],
    seeds: int | None,
) -> list[Candidate]:
    """`varied` and `seeds` replace the config's own. An override takes its key out of the grid."""
    sweep = ConfigFile.find(config).load().get("sweep", {})
    for key in sweep:
        choose(dict.fromkeys(("grid", "seeds", "rows")), key, "key of config.sweep")
    grid = dict(varied) or {
        key: values for key, values in sweep.get("grid", ()) if key not in overrides
    }
    repeats = sweep.get("seeds", 1) if seeds is None else seeds
    rows = sweep.get("rows", [{"config": config}])
    require("seed" not in grid, "Repeat seeds with --seeds, not in the grid.")
    require_between(
        "The number of trials",
        len(rows) * repeats * math.prod(map(len, grid.values())),
        1,
        MAX_TRIALS,
    )

    found = []
    for row in rows:
        file = ConfigFile.find(row["config"])
        loaded = file.load()
        # One command's overrides may suit only some of a table's configs.
        own = (
            overrides
            if not row.get("baseline")
            else {k: v for k, v in overrides.items() if k.startswith("data.")}
        )
        for values in itertools.product(*grid.values()):
            point = dict(zip(grid, values, strict=True))
            spec = resolve(loaded, {**own, **point})
            typed = {key: flatten(spec.as_dict())[key] for key in point}
            name = f"{file.name}_{files.digest(typed)}" if point else file.name
            trials = [
                Trial(f"{name}_seed{seed}", dataclasses.replace(spec, seed=seed))
                for seed in range(spec.seed, spec.seed + repeats)
            ]
            found.append(
                Candidate(
                    row.get("label", file.name),
                    typed,
                    trials,
                    row.get("published", {}),
                    row.get("baseline", ""),
                )
            )
    return found


def distinct_trials(found: Sequence[Candidate]) -> list[Trial]:
    return list({trial.name: trial for candidate in found for trial in candidate.trials}.values())
