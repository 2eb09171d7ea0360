import collections
import datetime

import numpy as np
import pytest

from tests.support.rasters import FIRST_DAY
from wfjax.datasets.wildfire import splits
from wfjax.errors import UserError
from wfjax.geo.period import Period
from wfjax.settings.wildfire import WildfireSettings

PAPER_PERIOD = Period(datetime.date(2012, 1, 1), datetime.date(2020, 12, 31))


def label_days(period, settings):
    return [
        (day, name)
        for block, name in splits.assign(splits.blocks(period, settings), settings).items()
        for date in splits.label_dates(block, settings.label_days)
        for day in settings.label_period(date)
    ]


@pytest.mark.parametrize("seed", range(25))
def test_no_label_day_is_in_two_splits_or_next_to_another_split(seed):
    random = np.random.default_rng(seed)
    settings = WildfireSettings(label_days=int(random.integers(1, 11)), seed=seed)
    period = Period.starting(FIRST_DAY, int(random.integers(44, 400)))
    used = label_days(period, settings)
    split_of = dict(used)
    assert len(split_of) == len(used) and all(day in period for day in split_of)
    for day, name in used:
        assert split_of.get(day + datetime.timedelta(days=1), name) == name


def test_the_papers_period_splits_six_to_one_to_one():
    settings = WildfireSettings()
    counts = collections.Counter(
        splits.assign(splits.blocks(PAPER_PERIOD, settings), settings).values()
    )
    assert counts == {"train": 309, "validation": 51, "test": 51}


def test_three_weeks_give_one_each_and_two_are_refused():
    settings = WildfireSettings()
    weeks = splits.blocks(Period.starting(FIRST_DAY, 23), settings)
    assert sorted(splits.assign(weeks, settings).values()) == ["test", "train", "validation"]
    with pytest.raises(UserError, match="only 2"):
        splits.assign(weeks[:2], settings)


def test_whole_years_can_be_held_out():
    settings = WildfireSettings(label_days=7, validation_years=(2019,), test_years=(2015, 2020))
    years = collections.defaultdict(set)
    for day, name in label_days(PAPER_PERIOD, settings):
        years[name].add(day.year)
    assert years["validation"] == {2019} and years["test"] == {2015, 2020}
    assert years["train"] == {2012, 2013, 2014, 2016, 2017, 2018}
