"""Writing a run's report and results."""

from typing import Any

from wfjax import files
from wfjax.datasets.stored import Dataset
from wfjax.experiment.config import flatten
from wfjax.experiment.run_folder import Outputs
from wfjax.reports.report import Evidence, report
from wfjax.settings.spec import Spec


def publish(
    spec: Spec,
    dataset: Dataset,
    results: dict[str, Any],
    outputs: Outputs,
    evidence: Evidence | None = None,
) -> None:
    """Results go last, since they mark a run as finished."""
    name, settings = outputs.report.parent.name, flatten(spec.as_dict())
    files.write_whole(outputs.report, report(name, results, dataset.metadata, settings, evidence))
    files.write_json(outputs.results, results)
