"""One driver for each region, from all the views of it."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from wfjax.chips.layout import Layout
from wfjax.events.event import Event
from wfjax.inference.driver_model import DriverModel
from wfjax.maps.region_views import Unseen, View
from wfjax.progress import progress

# A share of a region that is not worth a note.
_SLIVER = 0.005


@dataclasses.dataclass(frozen=True)
class Verdicts:
    """A row for each event. One that was not seen has NaN, and its note says why."""

    probabilities: np.ndarray
    notes: list[str]


def classify(
    model: DriverModel,
    events: Sequence[Event],
    views: Iterable[View | Unseen],
    paint: Callable[[View, np.ndarray], None] | None = None,
) -> Verdicts:
    """`paint` is given each view, and the class of each pixel of its mask."""
    unseen: dict[int, list[Unseen]] = collections.defaultdict(list)

    def seen() -> Iterator[tuple[View, np.ndarray, np.ndarray]]:
        for view in views:
            if isinstance(view, Unseen):
                unseen[view.event].append(view)
            else:
                yield view, view.image, view.mask

    layout = Layout.from_metadata(model.saved.metadata)
    means = np.full((len(events), len(model.classes)), np.nan, np.float32)
    predictors = np.full((len(events), len(model.predictors)), np.nan, np.float32)
    by_event = itertools.groupby(model.region_logits(seen()), key=lambda each: each[0].event)
    for number, group in progress(by_event, "Classifying", "regions", total=len(events)):
        total, count, pixels, values = 0, 0, [], []
        for view, logits in group:
            total, count = total + logits.sum(0, np.float64), count + len(logits)
            if model.predictors:
                pixels.append(layout.pixels(view.chip, view.mask))
                values.append(view.chip.values)
            if paint:
                paint(view, logits.argmax(-1))
        means[number] = np.divide(total, count)
        if model.predictors:
            predictors[number] = layout.predictor_values(np.hstack(pixels), values[0])

    probabilities = model.probabilities(means, predictors)
    notes = [
        _note(unseen.get(number, []), row, predictors[number])
        for number, row in enumerate(probabilities)
    ]
    return Verdicts(probabilities, notes)


def _note(unseen: list[Unseen], probabilities: np.ndarray, predictors: np.ndarray) -> str:
    if np.isnan(probabilities).any():
        return f"No imagery: {unseen[0].reason}"
    notes = []
    if (share := sum(each.share for each in unseen)) > _SLIVER:
        notes.append(f"{share:.0%} of the region is left out: {unseen[0].reason}")
    if missing := np.isnan(predictors).sum():
        notes.append(f"{missing} of {len(predictors)} predictors are missing, and taken as average")
    return "; ".join(notes)
