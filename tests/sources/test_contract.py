"""What every RasterSource promises."""

import concurrent.futures
import pickle

import numpy as np
import pytest

from tests.support.earth_engine.catalogue import REGION
from tests.support.earth_engine.server import PROJECT
from tests.support.rasters import day
from wfjax import files
from wfjax.errors import UserError
from wfjax.geo.grid import Window
from wfjax.geo.layers import LAYERS
from wfjax.geo.period import Period
from wfjax.geo.region import Box, metric_grid
from wfjax.settings.wildfire import WildfireSettings
from wfjax.sources import open_source
from wfjax.sources.reader import LayerReader

NAMES = WildfireSettings().layers
PERIOD = Period(day(2), day(20))


@pytest.fixture(params=["demo", "local", "ee"])
def source(request, catalogue_folder, server, tmp_path):
    address = {"demo": "demo", "local": str(catalogue_folder), "ee": f"ee:{PROJECT}"}[request.param]
    return open_source(address, data_dir=str(tmp_path))


@pytest.fixture
def area(source):
    """Land with the sea to its west."""
    return metric_grid(source.footprint() if source.generated else Box(*REGION).as_grid(), 1000)


def test_dates_are_ordered_and_within_the_period(source):
    for name in NAMES:
        dates = source.dates(name, PERIOD)
        assert dates == sorted(set(dates)) and all(date in PERIOD for date in dates)
        assert bool(dates) != source.info(name).static
    assert source.dates("erc", PERIOD) == list(PERIOD)
    assert source.info("ndvi").window_days == 16


def test_values_are_physical_float32_with_nan_at_sea(source, area):
    for name in NAMES:
        date = next(iter(source.dates(name, PERIOD)), None)
        raster, layer = source.read(name, date, area), LAYERS[name]
        assert (raster.values.dtype, raster.values.shape) == (np.float32, raster.grid.shape)
        assert layer.low <= np.nanmin(raster.values) <= np.nanmax(raster.values) <= layer.high
        assert source.info(name).unit == layer.unit
    erc = LayerReader(source, ["erc"], PERIOD).read("erc", day(5), area)
    assert np.isnan(erc[len(erc) // 2, 0]) and not np.isnan(erc[len(erc) // 2, -1])


def test_a_part_equals_the_whole_on_any_thread_and_after_pickling(source, area):
    reader = LayerReader(source, NAMES, PERIOD)
    copy, part = pickle.loads(pickle.dumps(reader)), Window(31, 17, 50, 61)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda name: copy.read(name, day(5), area.crop(part)), NAMES))
    for name, values in zip(NAMES, parts, strict=True):
        np.testing.assert_allclose(
            values, reader.read(name, day(5), area)[part.slices], rtol=1e-5, atol=1e-5
        )


def test_far_away_is_missing(source):
    france = metric_grid(Box(2, 45, 3, 46).as_grid(), 1000)
    reader = LayerReader(source, ["erc", "fire"], PERIOD)
    assert np.isnan([reader.read(name, day(5), france) for name in ("erc", "fire")]).all()


def test_identity_is_stable_and_an_unknown_layer_is_named(source):
    assert files.digest(source.identity(NAMES)) == files.digest(
        pickle.loads(pickle.dumps(source)).identity(NAMES)
    )
    with pytest.raises(UserError, match="snow"):
        source.info("snow")
