import numpy as np
import pytest
import scipy.stats
from sklearn.cluster import DBSCAN

from wfjax.datasets.wildfire.sampling import fire_tiles, group_fires, no_fire_tiles


def as_sets(groups):
    return {frozenset(map(tuple, group)) for group in groups}


@pytest.mark.parametrize("seed", range(30))
def test_grouping_equals_scikit_learns(seed):
    random = np.random.default_rng(seed)
    extent = [(90, 90), (1, 300), (3, 200)][seed % 3]
    pixels = (
        np.unique(random.integers(0, extent, (random.integers(1, 6 + 3 * seed), 2)), axis=0) + 3000
    )
    labels = DBSCAN(eps=10, min_samples=1).fit_predict(pixels)
    assert as_sets(group_fires(pixels, 10)) == as_sets(
        pixels[labels == each] for each in set(labels)
    )


def test_exactly_ten_kilometres_apart_is_one_fire():
    assert len(group_fires(np.array([[0, 0], [6, 8]]), 10)) == 1
    assert len(group_fires(np.array([[0, 0], [1, 10]]), 10)) == 2


@pytest.mark.parametrize("seed", range(10))
def test_every_fire_pixel_is_in_a_tile_and_every_tile_adds_one(seed):
    random = np.random.default_rng(seed)
    burning = random.random((150, 200)) < 0.002
    burning[40, 10:120] = True
    left = burning.copy()
    for row, col in fire_tiles(burning, 32, 10, random):
        tile = left[row : row + 32, col : col + 32]
        assert tile.shape == (32, 32) and tile.any()
        tile[:] = False
    assert not left.any()


def test_a_fire_that_fits_is_whole_in_one_tile():
    burning = np.zeros((100, 100), bool)
    burning[40:60, 45:70] = True
    for seed in range(20):
        ((row, col),) = fire_tiles(burning, 32, 10, np.random.default_rng(seed))
        assert burning[row : row + 32, col : col + 32].sum() == burning.sum()


def test_fires_are_spread_evenly_within_their_tiles():
    burning = np.zeros((40, 40), bool)
    burning[20, 20] = True
    random = np.random.default_rng(0)
    rows, cols = 20 - np.concatenate([fire_tiles(burning, 8, 10, random) for _ in range(2000)]).T
    assert scipy.stats.chisquare(np.bincount(rows * 8 + cols, minlength=64)).pvalue > 0.01


def test_no_fire_tiles_differ_and_have_land_but_no_fire():
    burning, land = np.zeros((2, 80, 80), bool)
    burning[::30, ::30] = True
    land[:, 60:] = True
    corners = no_fire_tiles(burning, land, 16, 25, np.random.default_rng(0))
    assert len(set(map(tuple, corners))) == 25
    for row, col in corners:
        tile = np.s_[row : row + 16, col : col + 16]
        assert land[tile].any() and not burning[tile].any()


def test_a_region_full_of_fire_has_no_tiles_without():
    burning = np.eye(20, dtype=bool)
    assert no_fire_tiles(burning, ~burning, 16, 4, np.random.default_rng(0)).shape == (0, 2)
