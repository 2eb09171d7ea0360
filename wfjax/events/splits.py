"""Splits for events that come without one."""

import collections
import dataclasses
from collections.abc import Sequence

from wfjax import files
from wfjax.errors import require
from wfjax.events.event import Event

# Table 1 of Irvin et al. (2020).
_VALIDATION_SHARE, _TEST_SHARE = 0.17, 0.24


def with_splits(events: Sequence[Event], seed: int) -> list[Event]:
    """Keeps the given splits. With none, draws all three; with no validation, draws that."""
    given = {event.split for event in events}
    for event in events:
        require(
            event.split or given == {""},
            f"{event.origin} has no split, though other events do. Fill it in.",
        )
    if given == {""}:
        return _drawn(events, "", {"validation": _VALIDATION_SHARE, "test": _TEST_SHARE}, seed)
    if "train" in given and "validation" not in given:
        return _drawn(events, "train", {"validation": _VALIDATION_SHARE}, seed)
    return list(events)


def _drawn(events: Sequence[Event], pool: str, shares: dict[str, float], seed: int) -> list[Event]:
    """Takes the shares from each class. Events at one place stay together, in any row order."""
    places = collections.defaultdict(set)
    for event in events:
        if event.split == pool:
            places[event.merged_label].add(_place(event))
    split_of: dict[tuple[float, float], str] = {}
    for own in (places[name] for name in sorted(places)):
        shuffled = sorted(own, key=lambda place: files.digest([seed, place]))
        names = [name for name, share in shares.items() for _ in range(round(share * len(own)))]
        split_of |= dict(zip(shuffled, names, strict=False))
    require(
        "validation" in split_of.values(),
        "There are too few events to hold any out. Give at least 3 of a class.",
    )
    return [
        dataclasses.replace(event, split=split_of.get(_place(event), "train"))
        if event.split == pool
        else event
        for event in events
    ]


def _place(event: Event) -> tuple[float, float]:
    return round(event.latitude, 5), round(event.longitude, 5)
