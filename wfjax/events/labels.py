"""From labels as written to classes (Irvin et al. 2020, Table A1)."""

import collections
import dataclasses
import difflib
import re
from collections.abc import Sequence

from wfjax.errors import UserError, require, suggest
from wfjax.events.event import Event
from wfjax.settings.forest import LANDSAT_8_EVENTS_FROM

PAPER_GROUPS = {
    "Plantation": ("Oil palm plantation", "Timber plantation", "Other large-scale plantations"),
    "Smallholder agriculture": (
        "Small-scale agriculture",
        "Small-scale mixed plantation",
        "Small-scale oil palm plantation",
    ),
    "Grassland shrubland": (),
    "Other": ("Mining", "Fish pond", "Logging", "Logging road", "Secondary forest"),
}
# These may have turned into something else before Landsat 8 first saw them.
_CHANGEABLE = ("Grassland shrubland", "Logging", "Logging road", "Secondary forest")
_TYPO_SIMILARITY = 0.88


def _key(label: str) -> str:
    return " ".join(re.split(r"[\s_/-]+", label.casefold()))


_PAPER_CLASS = {_key(label): name for name, fine in PAPER_GROUPS.items() for label in (name, *fine)}


def may_have_changed(event: Event) -> bool:
    label = _key(event.fine_label or event.merged_label)
    return event.year < LANDSAT_8_EVENTS_FROM and label in map(_key, _CHANGEABLE)


def classify(events: Sequence[Event], classes: Sequence[str]) -> tuple[list[Event], list[str]]:
    """Sets each event's `merged_label` to one of the classes, which it also returns.

    Unless `classes` are given, they are the paper's if most labels are, and else the labels.
    """
    written = [event.merged_label or event.fine_label for event in events]
    if classes:
        require(len(set(map(_key, classes))) == len(classes), "data.classes names a class twice.")
        known = {key: name for key, name in _PAPER_CLASS.items() if name in classes}
        known |= {_key(name): name for name in classes}
    elif 2 * sum(_key(label) in _PAPER_CLASS for label in written) > len(written):
        known = _PAPER_CLASS
    else:
        known = _own_classes(written)
    for event, label in zip(events, written, strict=True):
        if _key(label) not in known:
            raise UserError(
                f"{event.origin}: unknown label {label!r}. {suggest(label, set(known.values()))} "
                "For classes of your own, list them all in data.classes."
            )
    found = [known[_key(label)] for label in written]
    order = PAPER_GROUPS if known is _PAPER_CLASS else sorted(known.values())
    return (
        [dataclasses.replace(e, merged_label=name) for e, name in zip(events, found, strict=True)],
        list(classes) or [name for name in order if name in found],
    )


def _own_classes(written: Sequence[str]) -> dict[str, str]:
    """Leaves out a rare label that is nearly a common one, so that it is reported as a slip."""
    counts = collections.Counter(map(_key, written))
    spelling = {
        _key(label): label for label, _ in reversed(collections.Counter(written).most_common())
    }

    def is_slip(key: str) -> bool:
        common = [other for other in counts if counts[other] >= 5 * counts[key]]
        return bool(difflib.get_close_matches(key, common, cutoff=_TYPO_SIMILARITY))

    return {key: spelling[key] for key in counts if not is_slip(key)}
