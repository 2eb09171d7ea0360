import csv
import json
import shutil

import numpy as np
import pyogrio.raw
import pyproj
import pytest
import rasterio
import scipy.ndimage
import shapely
from sklearn.metrics import confusion_matrix

import wfjax as library
from tests.commands.test_forest import TINY
from tests.support import cli, forest, rasters
from tests.support.cli import refusal, wfjax
from wfjax.geo.region import Box
from wfjax.geo.shapes import area_ha, moved
from wfjax.maps.loss_patches import loss_patches
from wfjax.sources import open_source

CLASSES = "<b>mine</b>", "=1+$x$"


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def features(path):
    about, _, shapes, fields = pyogrio.raw.read(path)
    return dict(
        zip(about["fields"], (each.tolist() for each in fields), strict=True)
    ), shapely.from_wkb(shapes)


def write_shapes(path, shapes, crs=forest.GRID_30M.crs, **columns):
    """`shapes` are in the 30 m grid's pixels."""
    placed = shapely.to_wkb([each and moved(each, forest.GRID_30M.transform) for each in shapes])
    fields = [np.array(values) for values in columns.values()]
    pyogrio.raw.write(path, placed, fields, list(columns), crs=crs, geometry_type="Unknown")
    return path


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return forest.write_release(tmp_path_factory.mktemp("release"), counts=(12, 5, 2))


@pytest.fixture(scope="module")
def release_run(release, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("run")
    wfjax(
        "--config=forestnet:sda",
        "--config.model.fusion=true",
        f"--source={release}",
        f"--workdir={workdir}",
        *TINY,
    )
    return workdir


@pytest.fixture(scope="module")
def landsat(tmp_path_factory):
    return forest.write_landsat(tmp_path_factory.mktemp("landsat"))


@pytest.fixture(scope="module")
def source_run(landsat, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("run")
    rows = [
        (label, 2014, 20 + 12 * n, 30 + 9 * i) for i, label in enumerate(CLASSES) for n in range(6)
    ]
    data = ["image_size=40", "region_radius_m=90", "site_layers=", "climate_layers=shortwave_up"]
    wfjax(
        "--config=forestnet:sda",
        "--config.model.fusion=true",
        f"--source={landsat}",
        f"--events={forest.write_events(workdir / 'events.csv', rows)}",
        f"--workdir={workdir}",
        *(f"--config.data.{each}" for each in data),
        *TINY,
    )
    return workdir


@pytest.fixture(scope="module")
def predict(source_run, landsat):
    return ["predict", f"--workdir={source_run}", f"--source={landsat}"]


def test_a_releases_rows_reproduce_the_runs_scores(release, release_run, tmp_path):
    wfjax(
        "predict", f"--workdir={release_run}", f"--source={release}", f"--out={tmp_path / 'a.csv'}"
    )
    rows = [row for row in rows_of(tmp_path / "a.csv") if row["split"] == "validation"]
    labels, drivers = ([row[key] for row in rows] for key in ("merged_label", "driver"))
    expected = cli.results(release_run)["validation"]["confusion"]
    assert confusion_matrix(labels, drivers, labels=["Plantation", "Other"]).tolist() == expected
    assert float(rows[0]["area_ha"]) == pytest.approx(60 * 15**2 / 1e4, rel=2e-3)
    assert sum(int(row["regions"]) for row in rows_of(tmp_path / "a_summary.csv")) == 19


def test_a_release_needs_no_labels_and_keeps_an_event_with_no_image(release, release_run, tmp_path):
    copy = shutil.copytree(release, tmp_path / "set", ignore=shutil.ignore_patterns("*.csv"))
    lines = [line.split(",", 2)[2] for line in (release / "val.csv").read_text().splitlines()]
    (copy / "new.csv").write_text("\n".join(lines))
    shutil.rmtree(copy / lines[1].split(",")[-1] / "images")
    wfjax(
        "predict", f"--workdir={release_run}", f"--source={copy}", f"--out={tmp_path / 'a.geojson'}"
    )
    found = [
        each["properties"] for each in json.loads((tmp_path / "a.geojson").read_text())["features"]
    ]
    assert (found[0]["driver"], found[0]["p_other"]) == (None, None) and "No imagery" in found[0][
        "note"
    ]
    assert all(
        each["p_plantation"] + each["p_other"] == pytest.approx(1, abs=1e-5) for each in found[1:]
    )


def test_the_api_gives_the_commands_answer(release, release_run, tmp_path):
    import tensorflow_datasets as tfds

    wfjax(
        "predict", f"--workdir={release_run}", f"--source={release}", f"--out={tmp_path / 'a.csv'}"
    )
    by_latitude = {
        float(row["latitude"]): float(row["p_other"]) for row in rows_of(tmp_path / "a.csv")
    }
    model, path = (
        library.load(release_run),
        json.loads((release_run / "config.json").read_text())["dataset"]["path"],
    )
    for each in (
        tfds.builder_from_directory(path).as_dataset(split="validation").as_numpy_iterator()
    ):
        image = [*each["scenes"]["image"], each["inputs"]["composite"]][each["closest_scene"]]
        values = dict(zip(model.predictors, each["inputs"]["predictors"], strict=True))
        found = model.predict(image, each["inputs"]["region"], values)
        assert found[1] == pytest.approx(by_latitude[each["location"][1]], abs=1e-5)
    with pytest.raises(ValueError, match="integers from 0 to 255"):
        model.predict(image / 255, each["inputs"]["region"], values)
    with pytest.raises(ValueError, match="region is empty"):
        model.predict(image, 0 * each["inputs"]["region"], values)


def test_every_pixel_of_a_region_larger_than_the_crop_counts(release_run):
    model = library.load(release_run)
    image, region = (
        np.random.default_rng(0).integers(0, 70, (96, 96, 3), np.uint8),
        np.ones((96, 96), bool),
    )
    crops = image.reshape(3, 32, 3, 32, 3).swapaxes(1, 2).reshape(9, 32, 32, 3)
    apart = [
        logits for _, logits in model.region_logits((0, crop, region[:32, :32]) for crop in crops)
    ]
    ((_, whole),) = model.region_logits([(0, image, region)])
    np.testing.assert_allclose(whole.mean(0), np.mean(apart, (0, 1)), atol=1e-5)


def test_shapes_in_any_projection_keep_their_columns_and_get_a_pixel_map(predict, tmp_path):
    holed = shapely.box(50, 50, 60, 60).difference(shapely.box(52, 52, 54, 54))
    shapes = [
        holed,
        shapely.Point(90, 90),
        shapely.box(100, 20, 170, 50),
        shapely.box(900, 900, 905, 905),
        shapely.box(150, 120, 260, 130),
    ]
    columns = {"fid_": [5, 5, 6, 7, 8], "Driver": list("abcde"), "year": [2014] * 5}
    regions = write_shapes(tmp_path / "in.gpkg", shapes, **columns)
    wfjax(
        *predict,
        f"--regions={regions}",
        f"--out={tmp_path / 'a.gpkg'}",
        f"--pixels={tmp_path / 'a.tif'}",
    )
    found, outlines = features(tmp_path / "a.gpkg")
    assert (found["fid_"], found["input_Driver"]) == (columns["fid_"], columns["Driver"])
    np.testing.assert_allclose(
        found["area_ha"], [96 * 0.09, np.pi * 0.81, 189, 2.25, 99], rtol=2e-3
    )
    assert [driver in CLASSES for driver in found["driver"]] == [True, True, True, False, True]
    assert found["note"][:3] == [""] * 3 and "no scene from 2015-01-01" in found["note"][3]
    assert "of the region is left out" in found["note"][4]
    assert outlines[1].coords[0] == pytest.approx(forest.place(90, 90))
    with rasterio.open(tmp_path / "a.tif") as file:
        west, north = forest.GRID_30M.transform @ (95, 15)
        part = file.read(1, window=file.window(west, north - 1200, west + 2400, north).round())
        assert np.count_nonzero(part) == pytest.approx(4 * 70 * 30, rel=0.03)
        assert {file.tags()["class_1"], file.tags()["class_2"]} == set(CLASSES)


def test_names_and_attributes_stay_text(predict, source_run, tmp_path):
    longitude, latitude = forest.place(90, 90)
    (tmp_path / "in.csv").write_text(
        f"Survey\nlat;lon;remark;code\n{latitude};{longitude};=HYPERLINK(1);007\n"
    )
    wfjax(
        *predict, f"--regions={tmp_path / 'in.csv'}", "--year=2014", f"--out={tmp_path / 'a.csv'}"
    )
    (row,) = rows_of(tmp_path / "a.csv")
    assert (row["remark"], row["code"], float(row["lat"])) == ("'=HYPERLINK(1)", "007", latitude)
    assert row["driver"] in (CLASSES[0], f"'{CLASSES[1]}")
    page = (source_run / "report.html").read_text()
    assert "&lt;b&gt;mine" in page and CLASSES[0] not in page


def test_patches_are_8_connected_of_one_year_and_in_primary_forest(predict, landsat, tmp_path):
    source = shutil.copytree(landsat, tmp_path / "source")
    lost, primary = np.zeros((2, *forest.GRID_30M.shape), np.uint8)
    lost[50, 50] = lost[51, 51] = lost[60:62, 50:53] = lost[70:72, 150:152] = 14
    lost[52, 52], primary[:, :100] = 15, 1
    with (source / "layers.toml").open("a") as manifest:
        for name, values in (("loss_year", lost), ("primary_forest", primary)):
            rasters.write_raster(source / f"{name}.tif", values, forest.GRID_30M)
            manifest.write(f'\n[{name}]\nfiles = "{name}.tif"')
    flags = [f"--source={source}", "--bbox=111,-1.05,111.06,-0.99", f"--out={tmp_path / 'a.csv'}"]

    def patches(*more):
        wfjax(*predict, *flags, *more)
        return sorted(
            (int(row["year"]), round(float(row["area_ha"]) / 0.09))
            for row in rows_of(tmp_path / "a.csv")
        )

    assert patches("--year=2014") == [(2014, 2), (2014, 6)]
    assert patches("--year=2014..2015", "--all_forest") == [
        (2014, 2),
        (2014, 4),
        (2014, 6),
        (2015, 1),
    ]


def test_patches_of_the_real_loss_year_raster_have_its_pixels_areas(real_data, tmp_path):
    path = next((real_data / "hansen").glob("*lossyear*"))
    (tmp_path / "layers.toml").write_text(
        f'[loss_year]\nfiles = "{shutil.copy(path, tmp_path / "a.tif").name}"'
    )
    with rasterio.open(path) as file:
        codes, box = file.read(1), Box(*file.bounds)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) / 4000 + (box.west, 18.66)
    pixel_ha = pyproj.Geod(ellps="WGS84").polygon_area_perimeter(*corners.T)[0] / 1e4
    found = loss_patches(open_source(str(tmp_path)), box, range(2001, 2024), False, 0)
    assert len(found) > 100
    for year in range(1, 24):
        labels = scipy.ndimage.label(codes == year, np.ones((3, 3)))[0]
        areas = sorted(area_ha(each.region) for each in found if each.year == 2000 + year)
        np.testing.assert_allclose(
            areas, pixel_ha * np.sort(np.bincount(labels.ravel())[1:]), rtol=1e-3
        )


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize(
    ("shape", "options", "flags", "message"),
    [
        (shapely.Point(9, 9), {"crs": None}, [], "names no projection"),
        (None, {}, [], "has no geometry"),
        (shapely.LineString([(1, 1), (5, 5)]), {}, [], "with no area"),
        (shapely.box(0, 0, 9000, 9000), {}, [], "spans over 400 images"),
        (shapely.Point(9, 9), {}, ["--radius_m=0"], "--radius_m=300"),
        (shapely.Point(9, 9), {}, ["--year=2015"], "Leave out --year"),
        (shapely.Point(9, 9), {}, ["--out=a.xlsx"], "ending of --out"),
        (shapely.Point(9, 9), {}, ["--out=in.gpkg"], "would overwrite"),
        (shapely.Point(9, 9), {}, ["--date=2020-01-01"], "does not apply"),
    ],
)
def test_mistakes_write_nothing(
    predict, shape, options, flags, message, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_shapes(tmp_path / "in.gpkg", [shape], year=[2014], **options)
    assert message in refusal(capsys, *predict, "--regions=in.gpkg", "--out=a.gpkg", *flags)
    assert [path.name for path in tmp_path.iterdir()] == ["in.gpkg"]


def test_images_on_another_scale_are_refused(predict, release, release_run, capsys, tmp_path):
    out = f"--out={tmp_path / 'a.csv'}"
    assert "scaled as in the release" in refusal(capsys, *predict, f"--source={release}", out)
    assert "same kind of source" in refusal(
        capsys, *predict, f"--workdir={release_run}", "--source=demo", out
    )
