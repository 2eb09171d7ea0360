import datetime

import numpy as np
import pytest
import rasterio

from tests.support import forest
from tests.support.rasters import write_raster
from wfjax.geo.grid import LONLAT, Grid, Window
from wfjax.geo.period import Period
from wfjax.geo.resample import Raster, resample
from wfjax.settings.forest import ImagerySettings
from wfjax.sources import landsat, open_source


def test_the_median_is_numpys():
    images = np.random.default_rng(0).normal(size=(5, 20, 20)).astype("f")
    images[np.random.default_rng(1).random(images.shape) < 0.5] = np.nan
    with pytest.warns(RuntimeWarning, match="All-NaN"):
        expected = np.nanmedian(images, axis=0)
    np.testing.assert_allclose(landsat._median(images), expected)


def test_a_chip_is_centred_on_its_place_and_on_the_pan_bands_pixels():
    grid = landsat.chip_grid(111.01, -1.02, 332)
    assert (grid.crs, grid.transform.c % 15, grid.transform.f % 15) == ("EPSG:32649", 7.5, 7.5)
    np.testing.assert_allclose(grid.centre(LONLAT), (111.01, -1.02), atol=8 / 111_000)


def test_of_two_scenes_on_one_day_the_one_that_shows_the_chip_is_read(tmp_path):
    for row, value in ((0, 0.1), (150, 0.2)):
        grid = forest.GRID_30M.crop(Window(row, 0, 200, 200))
        write_raster(tmp_path / f"{row}_20150101.tif", np.full(grid.shape, value), grid)
    (tmp_path / "layers.toml").write_text('[red]\nfiles = "*_{date:%Y%m%d}.tif"')
    source = open_source(str(tmp_path))
    chips = (landsat.chip_grid(*forest.place(row, 100), 16) for row in (160, 190))
    assert [
        source.read("red", datetime.date(2015, 1, 1), chip).values[0, 0] for chip in chips
    ] == pytest.approx([0.1, 0.2])


def test_real_cloud_bits_agree_with_the_scenes_metadata_and_mark_bright_pixels(real_data, tmp_path):
    prefix = real_data / "landsat-c2-l2" / "LC08_L2SP_008059_20191201_20200825_02_T1"
    with (
        rasterio.open(f"{prefix}_QA_PIXEL.TIF") as qa,
        rasterio.open(f"{prefix}_SR_B2.TIF") as blue,
    ):
        bits, reflectance = qa.read(1), blue.read(1) * 2.75e-5 - 0.2
    cover = landsat.Cover.of(bits.astype("f"))
    with open(f"{prefix}_MTL.txt") as file:  # noqa: PTH123
        stated = next(float(line.split("=")[1]) for line in file if "CLOUD_COVER =" in line)
    assert 100 * cover.cloud / (1 - cover.unseen) == pytest.approx(stated, abs=2)
    assert landsat.Cover.of(bits[reflectance > 0.4].astype("f")).cloud > 0.95


def test_sharpening_real_bands_recovers_detail_that_was_taken_away(real_data):
    """Wald's protocol: from half the resolution, the true 30 m band is the answer."""

    def read(band):
        with rasterio.open(real_data / "landsat-pan" / f"l8_B{band}.tif") as file:
            return Raster(
                file.read(1) * np.float32(2e-5) - np.float32(0.1),
                Grid("EPSG:32616", file.transform, *file.shape),
            )

    red = read(4)
    # One of the few patches free of cloud, which each band sees in a different place.
    inner = Window(490, 250, 40, 80)
    grid = red.grid.crop(inner)
    coarse = Grid.north_up(grid.crs, red.grid.transform.c, red.grid.transform.f, 60, 300, 300)
    blurred = resample(Raster(resample(red, coarse), coarse), grid)
    sharpened = blurred * landsat.pan_detail(resample(read(8), grid))
    before, after = (
        np.abs(each - red.values[inner.slices]).mean() for each in (blurred, sharpened)
    )
    assert after < 0.85 * before


def test_a_scene_that_lacks_a_band_is_not_used(tmp_path):
    folder = forest.write_landsat(tmp_path)
    (folder / "LC08_20150201_green.TIF").unlink()
    reader = landsat.LandsatReader(open_source(str(folder)), ImagerySettings())
    year = Period(datetime.date(2015, 1, 1), datetime.date(2015, 12, 31))
    scenes = reader.choose(landsat.chip_grid(*forest.place(50, 150), 32), year)
    assert scenes.composited == (datetime.date(2015, 9, 1),)
