import numpy as np
import pyproj
import pytest

from wfjax.errors import UserError
from wfjax.geo.grid import LONLAT, Grid, Window, window_over
from wfjax.geo.region import CONTIGUOUS_US, Box, metric_grid

ALBERS = Grid.north_up("EPSG:5070", -2_100_000, 2_100_000, 1000, 150, 170)
DEGREES = Grid.north_up(LONLAT, -125, 45, 1 / 24, 300, 400)


def test_interpolated_centres_are_within_metres_of_exact_projection():
    rows, cols = np.indices(ALBERS.shape) + 0.5
    to_degrees = pyproj.Transformer.from_crs(ALBERS.crs, LONLAT, always_xy=True)
    lon, lat = to_degrees.transform(-2_100_000 + 1000 * cols, 2_100_000 - 1000 * rows)
    expected = (45 - lat) * 24, (lon + 125) * 24
    np.testing.assert_allclose(ALBERS.centres_on(DEGREES), expected, atol=15 / 3500)


@pytest.mark.parametrize("seed", range(10))
def test_window_over_holds_every_centre_and_its_neighbours(seed):
    random = np.random.default_rng(seed)
    area = ALBERS.crop(Window(*random.integers(0, 100, 2), *random.integers(1, 300, 2)))
    part = DEGREES.crop(window_over(DEGREES, area))
    for positions, size in zip(area.centres_on(part), part.shape, strict=True):
        assert positions.min() >= 0.5 and positions.max() <= size - 0.5


def test_window_over_is_none_for_another_continent():
    assert window_over(Grid.north_up(LONLAT, 10, 50, 0.1, 10, 10), ALBERS) is None


def test_blocks_tile_the_grid_once():
    covered = np.zeros(ALBERS.shape, int)
    for window in ALBERS.blocks(64):
        covered[window.slices] += 1
    assert (covered == 1).all()


def test_the_us_grid_is_albers_and_reaches_every_corner_of_the_country():
    grid = metric_grid(CONTIGUOUS_US, 1000)
    assert grid.crs == "EPSG:5070" and grid.transform.c % 1000 == 0
    extremes = np.array(
        [
            (-124.73, 48.16),
            (-66.95, 44.82),
            (-81.8, 24.55),
            (-95.15, 49.38),
            (-124.41, 40.44),
            (-122.76, 49.0),
            (-97.4, 25.84),
        ]
    )
    x, y = pyproj.Transformer.from_crs(LONLAT, grid.crs, always_xy=True).transform(*extremes.T)
    for positions, size in zip(grid.positions(x, y), grid.shape, strict=True):
        assert ((positions > 0) & (positions < size)).all()


def test_a_metric_footprint_keeps_its_pixel_edges():
    footprint = Grid.north_up("EPSG:32610", 714_123, 4_260_077, 375, 30, 40)
    assert metric_grid(footprint, 375) == footprint


@pytest.mark.parametrize(
    "footprint",
    [
        Box(140, -38, 150, -30).as_grid(),
        Grid.north_up("+proj=sinu +R=6371007.181", 1.3e7, -3.5e6, 926.6, 200, 200),
        Grid.north_up("EPSG:3857", 1.5e6, 8.5e6, 1000, 200, 200),
    ],
)
def test_pixels_are_square_on_the_ground_anywhere(footprint):
    grid = metric_grid(footprint, 1000)
    lon, lat = grid.coordinates(np.array([0.0, 1, 0]), np.array([0.0, 0, 1]), LONLAT)
    sides = pyproj.Geod(ellps="WGS84").inv(lon[[0, 0]], lat[[0, 0]], lon[1:], lat[1:])[2]
    np.testing.assert_allclose(sides, 1000, rtol=0.01)


@pytest.mark.parametrize("corners", [(1, 2, 3), (-110, 30, -120, 40), (30, -120, 40, -110)])
def test_bad_boxes_are_refused(corners):
    with pytest.raises(UserError, match="WEST,SOUTH,EAST,NORTH"):
        Box.parse(corners, "data.region")
