import functools
import http.server
import pickle
import shutil
import threading

import numpy as np
import PIL.Image
import pytest
import rasterio
import shapely

from tests.support.datasets import examples
from tests.support.forest import write_release
from wfjax.datasets import Forestnet, stored
from wfjax.errors import UserError

FIRST = "examples/-1.0_110.5"


def build(source, data_dir, **settings):
    builder = Forestnet(source=str(source), settings=settings, data_dir=str(data_dir))
    stored.build(builder)
    return stored.Dataset(builder.data_path)


def by_number(dataset):
    return {round(-10 * (each["location"][1] + 1)): each for each in examples(dataset)}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return write_release(
        tmp_path_factory.mktemp("release") / "deep/downloads/ForestNetDataset"
    ).parents[2]


@pytest.fixture(scope="module")
def dataset(release, tmp_path_factory):
    return build(release, tmp_path_factory.mktemp("data"))


def test_everything_in_the_release_is_kept(release, dataset):
    assert [dataset.size(split) for split in ("train", "validation", "test")] == [8, 4, 2]
    example, folder = by_number(dataset)[5], next(release.rglob("-1.5_110.5"))
    assert (
        dataset.metadata["classes"][example["label"]],
        example["fine_label"],
        example["year"],
    ) == ("Other", b"Mining", 2014)
    composite = np.asarray(PIL.Image.open(folder / "images/visible/composite.png"))
    np.testing.assert_array_equal(example["inputs"]["composite"], composite)
    assert (
        example["scenes"]["date"].tolist() == [b"2016-05-01", b"2017-03-09"]
        and example["closest_scene"] == 0
    )
    np.testing.assert_array_equal(
        example["scenes"]["image"][1],
        PIL.Image.open(folder / "images/visible/2017_03_09_cloud_2.png"),
    )
    assert (
        example["inputs"]["region"].sum() == example["inputs"]["region"][12:18, 10:20].sum() == 60
    )

    predictors = dict(
        zip(dataset.metadata["predictors"], example["inputs"]["predictors"], strict=True)
    )
    red = composite[12:18, 10:20, 0].astype(float)
    expected = {
        "red_std": red.std(), "ndvi_mean": np.mean((90 - red) / (90 + red)), "swir1_max": 50,
        "elevation_mean": 14.5, "elevation_min": 10, "elevation_max": 19, "slope_mean": 2.5,
        "aspect_east_mean": 1, "climate_07": 12, "peat": 1, "road_distance": 11.13,
    }  # fmt: skip
    assert {name: predictors[name] for name in expected} == pytest.approx(expected, rel=2e-3)


def test_missing_auxiliary_files_are_missing_values(dataset):
    example = by_number(dataset)[1]
    assert np.isnan(example["inputs"]["predictors"][12:]).all() and np.isnan(example["maps"]).all()
    assert by_number(dataset)[0]["closest_scene"] == -1


def test_a_zip_and_its_address_give_the_same_examples(release, dataset, tmp_path):
    archive = shutil.make_archive(tmp_path / "served" / "ForestNetDataset", "zip", release)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/ForestNetDataset.zip"
        downloaded = build(url, tmp_path)
        with pytest.raises(UserError, match="Could not download"):
            build(f"{url}.gone", tmp_path)
        server.shutdown()
    assert build(archive, tmp_path).name == build(url, tmp_path).name == downloaded.name
    np.testing.assert_equal(examples(downloaded), examples(dataset))

    (tmp_path / "cut.zip").write_bytes(
        (tmp_path / "served/ForestNetDataset.zip").read_bytes()[:50_000]
    )
    with pytest.raises(UserError, match=r"cut\.zip is cut short"):
        build(tmp_path / "cut.zip", tmp_path)


def test_a_bare_set_of_ones_own_needs_a_radius(tmp_path):
    folder = write_release(
        tmp_path / "mine", size=24, counts=(8, 0, 0), auxiliary=False, region=None
    )
    table = folder / "train.csv"
    table.write_text(
        table.read_text().replace(",Plantation,", ",Soy,").replace(",Other,", ",Cattle,")
    )
    with pytest.raises(
        UserError, match=r"8 events have no region, first .*train\.csv, line 2.*region_radius_m"
    ):
        build(folder, tmp_path)
    dataset = build(folder, tmp_path, region_radius_m=120)
    assert dataset.metadata["splits"] == {
        "train": {"Cattle": 3, "Soy": 3},
        "validation": {"Cattle": 1, "Soy": 1},
    }
    assert examples(dataset)[0]["inputs"]["region"].sum() == pytest.approx(np.pi * 8**2, rel=0.05)


@pytest.mark.parametrize("mode", ["L", "RGBA", "I;16"])
def test_other_kinds_of_png_read_the_same(tmp_path, mode):
    folder = write_release(tmp_path / "mine", counts=(2, 2, 0), auxiliary=False)
    grey = np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8)
    image = (
        PIL.Image.fromarray(grey * np.uint16(257))
        if mode == "I;16"
        else PIL.Image.fromarray(grey).convert(mode)
    )
    image.save(folder / FIRST / "images/visible/composite.png")
    np.testing.assert_array_equal(
        by_number(build(folder, tmp_path))[0]["inputs"]["composite"], np.dstack([grey] * 3)
    )


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("bands", [1, 3, 4])
def test_a_16_bit_png_is_scaled_or_refused_but_never_read_as_black(tmp_path, bands):
    folder = write_release(tmp_path / "mine", counts=(2, 2, 0), auxiliary=False)
    values = np.random.default_rng(0).integers(0, 256, (bands, 40, 40), np.uint16)

    def read(stored):
        path = folder / FIRST / "images/visible/composite.png"
        with rasterio.open(path, "w", "PNG", 40, 40, bands, dtype="uint16") as file:
            file.write(stored)
        return by_number(build(folder, tmp_path))[0]["inputs"]["composite"]

    np.testing.assert_array_equal(read(values * 257)[..., 0], values[0])
    with pytest.raises(UserError, match=r"composite\.png has 16 bits.*Save it with 8"):
        read(values)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:200])


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("images/visible/composite.png", cut_short, r"composite\.png should be a whole PNG"),
        (
            "images/visible/composite.png",
            lambda path: path.unlink(),
            r"train\.csv, line 2: there is no",
        ),
        (
            "images/visible/2015_01_01_cloud_0.png",
            PIL.Image.new("RGB", (9, 9)).save,
            r"cloud_0\.png is \(9, 9\)",
        ),
        (
            "auxiliary/srtm.npy",
            lambda path: np.save(path, np.zeros((40, 40, 3))),
            r"srtm\.npy should be .*\(3, 40, 40\)",
        ),
        (
            "auxiliary/ncep.npy",
            lambda path: np.save(path, np.array([{}] * 84)),
            r"ncep\.npy should be",
        ),
        ("auxiliary/osm.json", lambda path: path.write_text("[]"), r"osm\.json should be"),
        (
            "forest_loss_region.pkl",
            lambda path: path.write_bytes(pickle.dumps([1])),
            "it holds a list",
        ),
        (
            "forest_loss_region.pkl",
            lambda path: path.write_bytes(pickle.dumps(shapely.box(110, -2, 111, -1))),
            "outside its image",
        ),
    ],
)
def test_a_bad_file_is_named_and_leaves_no_dataset(tmp_path, name, damage, message):
    folder = write_release(tmp_path / "mine", counts=(2, 2, 0))
    damage(folder / FIRST / name)
    with pytest.raises(UserError, match=message):
        build(folder, tmp_path / "data")
    assert not list(tmp_path.rglob("*.tfrecord*"))


def test_a_path_cannot_lead_out_of_the_release(tmp_path):
    write_release(tmp_path / "other", counts=(2, 2, 0))
    table = write_release(tmp_path / "mine", counts=(2, 2, 0)) / "val.csv"
    table.write_text(table.read_text().replace("examples/", "../other/examples/"))
    with pytest.raises(UserError, match="Check example_path"):
        build(table.parent, tmp_path / "data")


def test_real_full_size_images(real_data, tmp_path):
    dataset = build(real_data / "forestnet-332", tmp_path, region_radius_m=300)
    assert len(examples(dataset)) == 18 and examples(dataset)[0]["inputs"]["composite"].shape == (
        332,
        332,
        3,
    )
    assert all(10 < band.mean < 40 for band in dataset.channels[:3])
