import numpy as np
import PIL.Image
import pytest
import shapely

from tests.support.datasets import examples
from tests.support.forest import write_release
from wfjax.datasets import Forestnet, stored
from wfjax.pipelines.batches import Pipeline
from wfjax.pipelines.chips import driver_chips
from wfjax.settings.forest import DriverTaskSettings


def build(folder, region):
    """Red marks the region, and blue tells the composite (0) from the scenes (100 and 200)."""
    write_release(folder, counts=(3, 3, 0), auxiliary=False, region=region)
    rows, cols = np.ogrid[:40, :40]
    for path in folder.rglob("*.png"):
        pixels = np.zeros((40, 40, 3), np.uint8)
        pixels[..., 0], pixels[..., 1] = (
            255 * shapely.contains_xy(region, cols + 0.5, rows + 0.5),
            cols,
        )
        pixels[..., 2] = {"comp": 0, "2016": 100, "2017": 200}[path.name[:4]]
        PIL.Image.fromarray(pixels).save(path)
    builder = Forestnet(source=str(folder), data_dir=str(folder.parent / "data"))
    stored.build(builder)
    return stored.Dataset(builder.data_path)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return build(tmp_path_factory.mktemp("chips") / "release", shapely.box(14, 16, 26, 22))


def pipeline(dataset, *hosts, **settings):
    return Pipeline(
        dataset, driver_chips(dataset, DriverTaskSettings(crop_size=16, **settings)), 6, 0, *hosts
    )


def joined(batches, name):
    return np.concatenate([batch[name] for batch in batches])


def test_evaluation_takes_the_centre_of_the_closest_scene_or_else_the_composite(dataset):
    images = joined(pipeline(dataset).evaluation("validation"), "image")[:3]
    assert (images[:, 0, 0, 1] == 12).all()
    scenes = [len(each["scenes"]["date"]) for each in examples(dataset, "validation")]
    assert sorted(scenes) == [0, 1, 2] and sorted(images[:, 0, 0, 2]) == [0, 100, 200]


def test_a_region_away_from_the_centre_is_still_scored_and_trained_on(tmp_path):
    dataset = build(tmp_path / "release", shapely.box(0, 36, 3, 40))
    assert (
        joined(pipeline(dataset).evaluation("validation"), "region").sum(axis=(1, 2)) == 12
    ).all()
    crops = list(pipeline(dataset, affine=0).training(range(10)))
    assert joined(crops, "region").any(axis=(1, 2)).all()
    np.testing.assert_array_equal(joined(crops, "image")[..., 0] > 0, joined(crops, "region"))


@pytest.mark.parametrize(("scene_augmentation", "blues"), [(False, {0}), (True, {0, 100, 200})])
def test_training_crops_anywhere_and_draws_scenes_if_asked(dataset, scene_augmentation, blues):
    batches = list(
        pipeline(dataset, affine=0, scene_augmentation=scene_augmentation).training(range(40))
    )
    images = joined(batches, "image")
    assert set(images[:, 0, 0, 1]) == set(range(25)) and set(images[:, 0, 0, 2]) == blues
    np.testing.assert_array_equal(images[..., 0] > 0, joined(batches, "region"))


def test_affine_crops_move_the_region_with_the_image_and_repeat_on_any_host_and_step(dataset):
    batches = list(pipeline(dataset, affine=1).training(range(20)))
    red, region = joined(batches, "image")[..., 0], joined(batches, "region")
    assert ((red > 0) & (red < 255)).any() and np.mean((red > 127) != region) < 0.01 < region.mean()
    later = list(pipeline(dataset, 1, 2, affine=1).training(range(7, 20)))
    np.testing.assert_array_equal(
        joined(later, "image"), np.concatenate([batch["image"][3:] for batch in batches[7:]])
    )
