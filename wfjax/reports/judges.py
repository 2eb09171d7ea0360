"""What each task counts in an example, and which examples it shows."""

import bisect
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import log_expit, softmax

from wfjax.geo import fire
from wfjax.reports.witness import Case, Estimates, Finding, Judge
from wfjax.settings.forest import DriverTaskSettings
from wfjax.settings.spec import Spec
from wfjax.settings.wildfire import FireTaskSettings
from wfjax.tasks import binary_scores, class_scores
from wfjax.tasks.binary_scores import BIN_LOGITS

# Examples are stored shuffled, so the first ones are a fair sample.
TYPICAL, WORST, FALSE_ALARMS = "typical", "worst", "false alarms"


def judge_for(spec: Spec, metadata: dict[str, Any], split: str) -> Judge:
    if isinstance(spec.task, FireTaskSettings):
        blocks = metadata["splits"][split].get("blocks", [])
        return FireJudge(sorted(int(first.replace("-", "")) for first, _ in blocks))
    kind = DriverJudge if isinstance(spec.task, DriverTaskSettings) else LandCoverJudge
    return kind(metadata["classes"])


@dataclasses.dataclass
class FireJudge:
    """`week_starts` are dates as numbers, YYYYMMDD."""

    week_starts: list[int]
    block_name: str = "weeks"
    example_name: str = "tiles"
    gallery_size: int = 3

    def finding(self, case: Case, number: int) -> Finding:
        valid = case.weights > 0
        logits, burning = case.outputs[valid], case.example["label"][valid] == fire.FIRE
        if burning.any():
            ranks = {TYPICAL: -number, WORST: -float(log_expit(logits[burning]).sum())}
        else:
            ranks = {FALSE_ALARMS: -float(log_expit(-logits).sum())}
        week = bisect.bisect(self.week_starts, case.example.get("date", 0))
        return Finding(week, binary_scores.host_histogram(logits, burning), ranks)

    def estimator(self, cells: np.ndarray) -> Callable[[np.ndarray], Estimates]:
        rows, bins = np.divmod(cells, len(BIN_LOGITS))
        occupied, columns = np.unique(bins, return_inverse=True)

        def estimate(values: np.ndarray) -> Estimates:
            counts = np.zeros((2, len(occupied)))
            counts[rows, columns] = values
            return binary_scores.scores(counts, BIN_LOGITS[occupied])

        return estimate


@dataclasses.dataclass
class _ClassJudge:
    classes: Sequence[Any]
    block_name: str = "squares of one degree"
    example_name: str = "tiles"
    gallery_size: int = 6

    def estimator(self, cells: np.ndarray) -> Callable[[np.ndarray], Estimates]:
        def estimate(values: np.ndarray) -> Estimates:
            matrix = np.zeros((len(self.classes),) * 2)
            matrix.flat[cells] = values
            scores = class_scores.summarize(matrix, self.classes)
            return {name: scores[name] for name in ("accuracy", "macro_f1")}

        return estimate

    def _confusion(self, labels: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        count = len(self.classes)
        return np.bincount(np.ravel(labels * count + predicted), minlength=count**2)


@dataclasses.dataclass
class DriverJudge(_ClassJudge):
    example_name: str = "events"

    def finding(self, case: Case, number: int) -> Finding:
        label, probabilities = case.example["label"], softmax(case.outputs.region)
        is_wrong = probabilities.argmax() != label
        return Finding(
            tuple(np.floor(case.example["location"]).tolist()),
            self._confusion(label, probabilities.argmax()),
            {TYPICAL: -number} | ({WORST: -float(probabilities[label])} if is_wrong else {}),
        )


class LandCoverJudge(_ClassJudge):
    def finding(self, case: Case, number: int) -> Finding:
        valid = case.weights > 0
        labels = (case.example["label"][valid][:, None] == np.array(self.classes)).argmax(-1)
        predicted = case.outputs.argmax(-1)[valid]
        ranks = {TYPICAL: -number, WORST: float(np.count_nonzero(labels != predicted))}
        return Finding(None, self._confusion(labels, predicted), ranks)
