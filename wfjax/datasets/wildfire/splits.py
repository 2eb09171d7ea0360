"""Weeks dealt to training, validation and test (Huot et al. 2020, section 2)."""

from collections.abc import Sequence

import numpy as np

from wfjax.datasets.builder import SPLITS
from wfjax.errors import require
from wfjax.geo.period import Date, Period, days
from wfjax.settings.wildfire import WildfireSettings

WEEK_DAYS = 7
BUFFER_DAYS = 1


def blocks(period: Period, settings: WildfireSettings) -> list[Period]:
    """Weeks, or label windows if longer, a buffer apart. No label reaches outside its block."""
    length = max(WEEK_DAYS, settings.label_days)
    starts = list(period)[:: length + BUFFER_DAYS]
    found = [Period(start, min(start + days(length - 1), period.last)) for start in starts]
    # A block across New Year goes only where both of its years do.
    return [b for b in found if _year_split(b.first, settings) == _year_split(b.last, settings)]


def label_dates(block: Period, label_days: int) -> list[Date]:
    """The first days of as many label windows as fit side by side, ending with the block."""
    return list(block)[len(block) % label_days :: label_days]


def assign(blocks: Sequence[Period], settings: WildfireSettings) -> dict[Period, str]:
    """Deals blocks at random in the settings' ratio, or by whole years if those are set."""
    require(
        len(blocks) >= len(SPLITS),
        f"Training, validation and test each need a week with usable fire and inputs, and there "
        f"are only {len(blocks)}. Use a longer period, a larger region or shorter windows.",
    )
    if settings.test_years:
        return {block: _year_split(block.first, settings) for block in blocks}
    held_out = [
        min(max(round(len(blocks) * share / sum(settings.split_ratio)), 1), (len(blocks) - 1) // 2)
        for share in settings.split_ratio[1:]
    ]
    names = np.repeat(SPLITS, [len(blocks) - sum(held_out), *held_out])
    return dict(
        zip(blocks, np.random.default_rng(settings.seed).permutation(names).tolist(), strict=True)
    )


def _year_split(date: Date, settings: WildfireSettings) -> str:
    if date.year in settings.test_years:
        return "test"
    return "validation" if date.year in settings.validation_years else "train"
