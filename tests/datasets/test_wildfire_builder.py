import collections
import copy
import datetime

import numpy as np
import pytest
import rasterio
from affine import Affine
from tensorflow_datasets.core.utils import gcs_utils

from tests.support.datasets import build, examples
from tests.support.rasters import GRID, WEATHER, day
from wfjax.errors import UserError


@pytest.fixture(scope="module")
def daily(folder, tmp_path_factory):
    return build(folder, tmp_path_factory.mktemp("data"))


def place(example, transform=GRID.transform):
    """The label's first day, and the tile's pixels in the source."""
    col, row = map(round, ~transform @ (Affine(*example["transform"]) @ (0, 0)))
    size = len(example["label"])
    return datetime.date.fromisoformat(example["date"].decode()), np.s_[
        row : row + size, col : col + size
    ]


def test_tiles_are_the_sources_pixels_of_the_day_before(world, daily):
    for example in examples(daily):
        date, tile = place(example)
        assert example["crs"].decode() == GRID.crs
        for name in WEATHER:
            expected = world.layers[name][date - datetime.timedelta(days=1)][tile]
            assert example["inputs"][name].dtype == np.float16
            np.testing.assert_allclose(example["inputs"][name], expected, rtol=1e-3, atol=1e-6)
        codes = world.layers["fire"][date][tile]
        np.testing.assert_array_equal(
            example["label"], np.select([codes >= 7, codes == 4], [1, -1])
        )


def test_every_fire_is_held_and_each_date_has_twice_as_many_tiles_without(world, daily):
    left = {date: codes >= 7 for date, codes in world.layers["fire"].items()}
    counts = collections.defaultdict(lambda: [0, 0])
    for example in examples(daily):
        date, tile = place(example)
        left[date][tile] = False
        counts[date][int((example["label"] == 1).any())] += 1
    # Day 0 has no inputs, and every eighth day is a buffer.
    assert sorted(counts) == [day(number) for number in range(1, 40) if number % 8 != 7]
    assert not any(left[date].any() for date in counts)
    assert all(without == 2 * with_fire for without, with_fire in counts.values())


def test_no_label_day_is_in_two_splits(folder, tmp_path):
    dataset = build(folder, tmp_path, input_days=3, label_days=3)
    days = [
        {
            place(each)[0] + datetime.timedelta(days=n)
            for each in examples(dataset, split)
            for n in range(3)
        }
        for split in ("train", "validation", "test")
    ]
    assert all(days) and len(set.union(*days)) == sum(map(len, days))
    shapes = {name: values.shape for name, values in examples(dataset)[0]["inputs"].items()}
    assert shapes["erc"] == (3, 16, 16) and shapes["elevation"] == (16, 16)


def test_metadata_describes_the_training_split(daily):
    train = examples(daily, "train")
    for channel in daily.channels:
        values = np.array([each["inputs"][channel.name] for each in train], np.float64)
        assert (channel.mean, channel.std) == pytest.approx((np.nanmean(values), np.nanstd(values)))
    assert {each.name: each.unit for each in daily.channels}["max_temperature"] == "degC"
    counts = daily.metadata["splits"]["train"]
    assert counts["tiles"] == len(train)
    assert counts["fire_pixels"] == sum((each["label"] == 1).sum() for each in train)
    assert daily.metadata["layers"]["ndvi"]["window_days"] == 16
    assert not daily.generated


def test_a_cap_keeps_weights_that_add_up_to_the_whole(folder, daily, tmp_path):
    capped = examples(build(folder, tmp_path, max_fire_tiles_per_date=1))
    assert len(capped) < len(examples(daily))
    assert sum(each["inclusion_weight"] for each in capped) == len(examples(daily))


def test_building_again_gives_the_same_and_other_settings_another_name(folder, daily, tmp_path):
    again = build(folder, tmp_path)
    assert again.name == daily.name
    np.testing.assert_equal(examples(again), examples(daily))
    assert build(folder, tmp_path, seed=1).name != daily.name


def test_a_changed_file_gives_another_dataset_with_the_day_recorded(world, tmp_path):
    folder = world.write(tmp_path / "rasters")
    before = build(folder, tmp_path)
    (folder / "fire" / f"{day(12)}.tif").unlink()
    after = build(folder, tmp_path)
    assert after.name != before.name
    assert after.metadata["missing_days"] == {"fire": [str(day(12))]}


def test_tfds_never_consults_its_public_bucket():
    assert gcs_utils._is_gcs_disabled


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"end": "2020-07-14"}, "too few weeks: 2"),
        ({"tile_size": 128}, "less than one tile"),
        ({"start": "2021-01-01", "end": "2021-03-01"}, "has no image for 2021-01-01"),
        ({"region": (10, 45, 11, 46)}, "no precipitation in the region"),
        ({"region": (-170, -60, 170, 70), "crs": "EPSG:6933"}, "the limit is"),
        ({"channels": ("erc", "snow")}, r"no \[snow\] table"),
        ({"validation_years": (2018,), "test_years": (2019,)}, "validation years have no fire"),
    ],
)
def test_impossible_requests_are_named_and_leave_no_dataset(folder, tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        build(folder, tmp_path, **settings)
    assert not list(tmp_path.rglob("*.tfrecord*"))


def test_a_region_with_no_fire_is_refused(world, tmp_path):
    quiet = copy.deepcopy(world)
    for codes in quiet.layers["fire"].values():
        codes[codes >= 7] = 5
    with pytest.raises(UserError, match="no fire in the region"):
        build(quiet.write(tmp_path / "rasters"), tmp_path)


def test_real_tiles_equal_the_source_files(real_data, tmp_path):
    folder = real_data / "wildfirespreadts"
    built = examples(build(folder, tmp_path, resolution_m=375, tile_size=64))
    assert len(built) > 40
    for example in built:
        with rasterio.open(folder / f"{example['date'].decode()}.tif") as file:
            date, tile = place(example, file.transform)
            np.testing.assert_array_equal(example["label"], file.read(11)[tile] > 0)
        with rasterio.open(folder / f"{date - datetime.timedelta(days=1)}.tif") as file:
            inputs = example["inputs"]
            np.testing.assert_allclose(inputs["ndvi"], file.read(1)[tile] / 1e4, atol=1e-3)
            np.testing.assert_allclose(
                inputs["max_temperature"], file.read(6)[tile] - 273.15, atol=0.02
            )
