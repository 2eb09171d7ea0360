import datetime

import numpy as np

from wfjax.sources.demo.landscape import Landscape

SUMMER = datetime.date(2020, 7, 1).toordinal()
DAYS = range(SUMMER, SUMMER + 45)


def test_fires_start_where_it_is_dry_and_last_for_days():
    land = Landscape(0)
    burning = np.stack([land.fire_mask(day) == 1 for day in DAYS])
    erc = np.stack([land.weather(day)["erc"].repeat(4, 0).repeat(4, 1) for day in DAYS])
    assert erc[burning].mean() > np.nanmean(erc) + 5
    assert (burning[1:] & burning[:-1]).sum() > 0.3 * burning.sum()
    assert not burning[:, np.isnan(land.elevation())].any()


def test_there_are_seasons_a_coast_and_cloud():
    land = Landscape(0)
    summer, winter = (land.weather(day)["max_temperature"] for day in (SUMMER + 30, SUMMER + 210))
    assert np.nanmean(summer) > np.nanmean(winter) + 8
    assert 0.03 < np.isnan(land.elevation()).mean() < 0.25
    assert 0.01 < np.mean([np.isnan(land.fire_mask(day)).mean() for day in DAYS]) < 0.4


def test_another_seed_is_another_landscape():
    assert np.nanmean(np.abs(Landscape(0).elevation() - Landscape(1).elevation())) > 100
