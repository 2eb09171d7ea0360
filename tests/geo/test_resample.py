import numpy as np
import pyproj
import pytest
import rasterio.warp
import scipy.ndimage
from affine import Affine

from wfjax.geo.grid import LONLAT, Grid, Window, window_over
from wfjax.geo.layers import Kind
from wfjax.geo.resample import Raster, resample

SINUSOIDAL = "+proj=sinu +R=6371007.181"
TARGET = Grid.north_up("EPSG:5070", -2_050_000, 2_050_000, 1000, 40, 48)


def around_target(crs, pixel_size, size):
    x, y = TARGET.coordinates(np.array(20.0), np.array(24.0), crs)
    half = pixel_size * size / 2
    return Grid.north_up(crs, float(x) - half, float(y) + half, pixel_size, size, size)


SOURCES = {
    "coarse degrees": around_target(LONLAT, 1 / 24, 40),
    "fine degrees": around_target(LONLAT, 1 / 240, 300),
    "modis": around_target(SINUSOIDAL, 926.625, 220),
    "viirs": around_target("EPSG:32610", 375, 240),
    "very fine": around_target("EPSG:32610", 90, 900),
}


def smooth(grid, seed=0):
    noise = np.random.default_rng(seed).normal(size=grid.shape)
    values = scipy.ndimage.gaussian_filter(noise, max(3000 / grid.pixel_size_m, 2))
    return (values / values.std()).astype(np.float32)


def gdal(values, source, target, method):
    out = np.full(target.shape, np.nan, np.float32)
    rasterio.warp.reproject(
        values,
        out,
        src_transform=source.transform,
        src_crs=source.crs,
        dst_transform=target.transform,
        dst_crs=target.crs,
        resampling=rasterio.warp.Resampling[method],
    )
    return out


@pytest.mark.parametrize("kind", list(Kind))
def test_the_same_grid_changes_nothing(kind):
    values = np.random.default_rng(0).integers(0, 2, TARGET.shape).astype(np.float32)
    values[3:5, 7] = np.nan
    np.testing.assert_allclose(resample(Raster(values, TARGET), TARGET, kind), values, atol=1e-5)


@pytest.mark.parametrize(
    ("pixel_m", "method"), [(375, "average"), (500, "average"), (4000, "bilinear")]
)
def test_aligned_grids_match_gdal(pixel_m, method):
    size = 80_000 // pixel_m
    source = Grid.north_up(TARGET.crs, -2_062_000, 2_062_000, pixel_m, size, size)
    values = np.random.default_rng(0).normal(size=source.shape).astype(np.float32)
    expected = gdal(values, source, TARGET, method)
    np.testing.assert_allclose(resample(Raster(values, source), TARGET), expected, atol=1e-4)


@pytest.mark.parametrize("name", SOURCES)
def test_other_projections_are_close_to_gdal(name):
    source = SOURCES[name]
    values = smooth(source)
    expected = gdal(values, source, TARGET, "average" if source.pixel_size_m < 800 else "bilinear")
    assert np.abs(resample(Raster(values, source), TARGET) - expected).mean() < 0.04


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("kind", [Kind.CONTINUOUS, Kind.FIRE])
def test_a_pixel_does_not_depend_on_the_window(name, kind):
    source = SOURCES[name]
    values = smooth(source) if kind is Kind.CONTINUOUS else np.float32(smooth(source) > 1)
    values[smooth(source, seed=1) > 1] = np.nan

    def read(area):
        window = window_over(source, area)
        return resample(Raster(values[window.slices], source.crop(window)), area, kind)

    part = Window(7, 13, 20, 17)
    np.testing.assert_allclose(read(TARGET.crop(part)), read(TARGET)[part.slices], atol=1e-5)


@pytest.mark.parametrize("name", SOURCES)
def test_no_fire_pixel_is_lost_and_none_appears_elsewhere(name):
    source = SOURCES[name]
    random = np.random.default_rng(0)
    values = np.where(random.random(source.shape) < 0.3, np.nan, 0).astype(np.float32)
    rows, cols = random.integers(source.height // 3, 2 * source.height // 3, (2, 25))
    values[rows, cols] = 1
    burning = resample(Raster(values, source), TARGET, Kind.FIRE) == 1

    to_target = pyproj.Transformer.from_crs(source.crs, TARGET.crs, always_xy=True)
    x, y = to_target.transform(*(source.transform @ (cols + 0.5, rows + 0.5)))
    centres = np.column_stack((~TARGET.transform @ (x, y))[::-1])
    inside = ((centres >= 0) & (centres < TARGET.shape)).all(axis=1)
    assert inside.sum() > 10 and burning[*centres[inside].astype(int).T].all()
    distances = np.linalg.norm(np.argwhere(burning)[:, None] + 0.5 - centres, axis=-1).min(axis=1)
    assert distances.max() < 0.75 + 1.3 * source.pixel_size_m / 1000


def test_north_is_between_350_and_10_degrees():
    source = Grid.north_up(TARGET.crs, 0, 0, 500, 2, 2)
    values = np.array([[350, 10], [340, 20]], np.float32)
    mean = resample(
        Raster(values, source), Grid.north_up(TARGET.crs, 0, 0, 1000, 1, 1), Kind.DIRECTION
    )
    assert min(mean[0, 0], 360 - mean[0, 0]) < 1e-3


@pytest.mark.parametrize("name", SOURCES)
def test_missing_pixels_do_not_pull_their_neighbours_towards_zero(name):
    source = SOURCES[name]
    values = np.full(source.shape, 7, np.float32)
    values[:, : source.width // 2] = np.nan
    result = resample(Raster(values, source), TARGET)
    assert 0.35 < np.isnan(result).mean() < 0.6
    np.testing.assert_allclose(result[~np.isnan(result)], 7, rtol=1e-5)


def test_south_up_and_0_to_360_grids_give_the_same():
    source = SOURCES["coarse degrees"]
    values, t = smooth(source), source.transform
    odd = Grid(LONLAT, Affine(t.a, 0, t.c + 360, 0, -t.e, t.f + t.e * 40), 40, 40)
    expected = resample(Raster(values, source), TARGET)
    np.testing.assert_allclose(resample(Raster(values[::-1], odd), TARGET), expected, atol=1e-4)


def test_a_global_grid_has_no_false_values_at_its_seam():
    world = Grid.north_up(LONLAT, 0, 90, 0.25, 720, 1440)
    values = np.cos(np.deg2rad(np.arange(1440) / 4 + 0.125, dtype="f")) * np.ones((720, 1), "f")
    london = Grid.north_up("EPSG:27700", 480_000, 220_000, 1000, 100, 100)
    window = window_over(world, london)
    np.testing.assert_allclose(
        resample(Raster(values[window.slices], world.crop(window)), london), 1, atol=1e-3
    )
