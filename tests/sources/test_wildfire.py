import copy
import datetime

import numpy as np
import pytest

from tests.support.rasters import GRID, day
from wfjax.geo.channels import PAPER_CHANNELS
from wfjax.geo.period import Period
from wfjax.settings.wildfire import WildfireSettings
from wfjax.sources import open_source
from wfjax.sources.wildfire import WildfireReader

CHANNELS = (*PAPER_CHANNELS, "previous_fire")


def reader(folder, **settings):
    settings = WildfireSettings(channels=CHANNELS, **settings)
    return WildfireReader(open_source(str(folder)), settings, Period(day(0), day(39)))


def changed(world, folder, should_change):
    """A copy of the world with every image changed whose window's last day passes the test."""
    other = copy.deepcopy(world)
    for name, images in other.layers.items():
        for date in filter(None, images):
            if should_change(date + datetime.timedelta(days=15 if name == "ndvi" else 0)):
                images[date] = images[date][::-1].copy()
    return other.write(folder)


@pytest.mark.parametrize(
    ("date", "settings"),
    [
        (day(23), {}),  # A composite ends on the label day itself.
        (day(20), {"label_days": 7}),
        (day(24), {"input_days": 7, "label_days": 7}),
        (day(25), {"lead_days": 3}),
    ],
)
def test_nothing_that_ends_after_the_cutoff_reaches_the_inputs(
    world, folder, tmp_path, date, settings
):
    cutoff = date - datetime.timedelta(days=settings.get("lead_days", 1))
    original = reader(folder, **settings).inputs(date, GRID)
    future = changed(world, tmp_path / "future", lambda last_day: last_day > cutoff)
    np.testing.assert_equal(reader(future, **settings).inputs(date, GRID), original)

    past = changed(world, tmp_path / "past", lambda last_day: last_day <= cutoff)
    for name, values in reader(past, **settings).inputs(date, GRID).items():
        assert np.array_equal(values, original[name], equal_nan=True) == (name == "elevation")


def test_each_day_of_a_sequence_has_the_newest_finished_images(world, folder):
    inputs = reader(folder, input_days=3).inputs(day(25), GRID)  # Days 22, 23 and 24.
    for name, numbers in {"ndvi": (0, 8, 8), "drought": (20, 20, 20), "erc": (22, 23, 24)}.items():
        expected = np.stack([world.layers[name][day(number)] for number in numbers])
        np.testing.assert_array_equal(inputs[name], expected.astype(np.float16))
    assert inputs["elevation"].shape == GRID.shape


def test_a_missing_day_of_weather_is_nan_rather_than_an_older_day(world, tmp_path):
    (world.write(tmp_path) / "erc" / f"{day(9)}.tif").unlink()
    assert np.isnan(reader(tmp_path).inputs(day(10), GRID)["erc"]).all()


@pytest.mark.parametrize("min_clear_days", [1, 6])
def test_a_week_is_fire_if_any_day_is_and_no_fire_if_enough_were_clear(
    world, folder, min_clear_days
):
    codes = np.stack([world.layers["fire"][day(number)] for number in range(8, 15)])
    clear = np.isin(codes, (3, 5)).sum(axis=0) >= min_clear_days
    expected = np.where((codes >= 7).any(axis=0), 1, np.where(clear, 0, -1))
    label = reader(folder, label_days=7, min_clear_days=min_clear_days).label(day(8), GRID)
    np.testing.assert_array_equal(label, expected)
