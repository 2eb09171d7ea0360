"""Calibrating and scoring a wildfire model on whole maps of held-out days."""

import dataclasses
from typing import Any

import numpy as np

from wfjax.geo import fire
from wfjax.geo.period import Date, Period
from wfjax.inference.calibration import Calibration
from wfjax.maps.fire_mapper import FireMapper
from wfjax.tasks import binary_scores
from wfjax.tasks.binary_scores import Histogram

_MIN_DATES = 8


def calibrate(mapper: FireMapper, megapixels: float) -> Calibration | None:
    """Fits on validation days, and scores those and test days. None if the former have no fire.

    Args:
        megapixels: The input pixels to spend on each split.
    """
    splits = mapper.model.saved.metadata["splits"]
    each_map = mapper.area.height * mapper.area.width * mapper.model.settings.input_days
    count = max(int(1e6 * megapixels // each_map), _MIN_DATES)
    counts, fire_pixels = {}, {}
    for split in ("validation", "test"):
        dates = [Date.fromisoformat(text) for text in splits[split]["dates"]]
        counts[split], fire_pixels[split] = _count(mapper, dates, count)
    if not counts["validation"].any(axis=1).all():
        return None
    calibration = Calibration.fit(counts["validation"], "maps")
    calibrated = {split: calibration.applied_to(own) for split, own in counts.items()}
    return dataclasses.replace(
        calibration,
        map_scores={
            split: _scores(own, calibrated["validation"], fire_pixels[split])
            for split, own in calibrated.items()
        },
    )


def _count(mapper: FireMapper, dates: list[Date], count: int) -> tuple[Histogram, dict[Date, int]]:
    """The logits of `count` evenly spread dates, and the fire pixels of each."""
    last_day = mapper.model.settings.label_period(max(dates)).last
    reader = mapper.reader(Period(min(dates), last_day), labels=True)
    usable = [date for date in sorted(dates) if not reader.lacking(date)]
    parts = np.array_split(np.array(usable), count)
    fire_pixels = {part[len(part) // 2]: 0 for part in parts if len(part)}
    counts = binary_scores.host_histogram(np.empty(0), np.empty(0, bool))
    for date, window, logits in mapper.logits(reader, list(fire_pixels)):
        label = reader.label(date, mapper.grid.crop(window))
        valid = (label != fire.UNCERTAIN) & ~np.isnan(logits)
        burning = label[valid] == fire.FIRE
        counts += binary_scores.host_histogram(logits[valid], burning)
        fire_pixels[date] += int(burning.sum())
    return counts, fire_pixels


def _scores(
    counts: Histogram, validation: Histogram, fire_pixels: dict[Date, int]
) -> dict[str, Any]:
    reliability = binary_scores.reliability(counts)
    return binary_scores.summarize(counts, validation) | {
        "expected_fire_pixels": sum(reliability["expected"]),
        "observed_fire_pixels": sum(fire_pixels.values()),
        "fire_pixels_by_date": {str(date): pixels for date, pixels in fire_pixels.items()},
        "reliability": reliability,
    }
