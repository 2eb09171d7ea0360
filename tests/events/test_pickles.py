import pickle

import numpy as np
import pytest
import rasterio.features
import shapely
from affine import Affine

from wfjax.errors import UserError
from wfjax.events.pickles import read_region
from wfjax.geo.shapes import region_mask


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("polygon", 1200),
        ("with_hole", 3200),
        ("multipolygon", 500),
        ("past_the_edge", 33_200),
        ("subpixel", 1),
    ],
)
def test_shapely_1_pickles_have_the_right_areas(real_data, name, pixels):
    region = read_region((real_data / "region-pickles" / f"{name}.pkl").read_bytes(), name)
    assert region_mask(region, (332, 332), name).sum() == pixels


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_masks_equal_gdals_for_every_protocol(protocol):
    points = shapely.points(np.random.default_rng(protocol).uniform(0, 40, (5, 2)))
    shape = shapely.union_all(shapely.buffer(points, 8)) - points[0].buffer(3)
    mask = region_mask(read_region(pickle.dumps(shape, protocol), "a.pkl"), (30, 40), "a")
    doubled = shapely.transform(shape, lambda xy: 2 * xy)
    np.testing.assert_array_equal(
        mask, rasterio.features.rasterize([doubled], (30, 40), transform=Affine.scale(2))
    )


def test_a_pickle_cannot_run_code(tmp_path):
    class Makes:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    with pytest.raises(
        UserError, match=r"a\.pkl is not a pickled Shapely polygon \(it refers to .*open"
    ):
        read_region(pickle.dumps(Makes()), "a.pkl")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("value", [{"a": 1}, np.zeros(2), shapely.Point(1, 2), b"bytes"])
def test_other_things_are_refused(value):
    with pytest.raises(UserError, match=r"a\.pkl"):
        read_region(pickle.dumps(value), "a.pkl")


def test_a_damaged_pickle_gives_a_shape_or_a_message():
    random, whole, refused = np.random.default_rng(0), pickle.dumps(shapely.box(1, 2, 9, 8), 3), 0
    for _ in range(300):
        damaged = bytearray(whole[: random.choice([len(whole), random.integers(1, len(whole))])])
        damaged[random.integers(len(damaged))] = random.integers(128)
        try:
            assert read_region(bytes(damaged), "a.pkl").area > 0
        except UserError:
            refused += 1
    assert 100 < refused < 300
