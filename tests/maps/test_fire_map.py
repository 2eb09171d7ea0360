import json
import shutil

import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from etils import epath

import wfjax as library
from tests.support import cli, rasters
from tests.support.cli import refusal, wfjax
from tests.support.earth_engine.catalogue import REGION
from tests.support.earth_engine.server import PROJECT
from tests.support.models import fire_model
from tests.support.rasters import GRID, SEA_COLUMNS, day
from wfjax.geo.grid import LONLAT, Grid

DATE = "--date=2020-07-20"


@pytest.fixture(scope="module")
def workdir(tmp_path_factory):
    fire_model().write(epath.Path(path := tmp_path_factory.mktemp("run")) / "model")
    return path


@pytest.fixture(scope="module")
def predict(workdir, folder):
    return ["predict", f"--workdir={workdir}", f"--source={folder}"]


@pytest.fixture(scope="module")
def whole(predict, tmp_path_factory):
    wfjax(*predict, DATE, f"--out={(path := tmp_path_factory.mktemp('maps') / 'a map é.tif')}")
    return path


def read(path):
    with rasterio.open(path) as file:
        return file.read().squeeze(), file.profile


def test_a_map_is_the_apis_prediction_on_the_day_befores_layers(whole, workdir, world):
    dates = {"elevation": None, "drought": day(15), "ndvi": day(0)}
    layers = {
        name: each[dates.get(name, day(18))]
        for name, each in world.layers.items()
        if name != "fire"
    }
    values, profile = read(whole)
    np.testing.assert_allclose(values, library.load(workdir).predict(layers), atol=2e-4)
    assert (profile["crs"], profile["transform"]) == (GRID.crs, GRID.transform)
    assert np.isnan(profile["nodata"]) and np.isnan(values).sum() == SEA_COLUMNS * GRID.height
    with rasterio.open(whole) as file:
        assert file.descriptions == ("2020-07-20",)
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert (file.tags()["generated"], file.tags()["calibration"]) == ("false", "on maps")
    assert whole.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


def test_the_window_the_box_and_other_dates_change_no_value(predict, whole, tmp_path):
    box = "-121.6,38.4,-121.2,38.7"
    wfjax(
        *predict,
        "--date=2020-07-19..2020-07-21",
        "--window=8",
        "--bbox",
        box,
        f"--out={tmp_path / 'a.tif'}",
    )
    part, profile = read(tmp_path / "a.tif")
    col, row = map(round, ~GRID.transform @ (profile["transform"] @ (0, 0)))
    assert part.shape == (3, 35, 37) and row and col
    np.testing.assert_allclose(part[1], read(whole)[0][row : row + 35, col : col + 37], atol=1e-5)
    assert np.abs(part[0] - part[1]).max() > 0.01


def test_a_marked_pixel_lands_on_its_own_coordinates_and_no_labels_are_needed(
    predict, folder, whole, world, tmp_path
):
    source = shutil.copytree(folder, tmp_path / "source")
    manifest = (source / "layers.toml").read_text()
    (source / "layers.toml").write_text(manifest[: manifest.index("[fire]")])
    for name in rasters.WEATHER:
        values = world.layers[name][day(18)].copy()
        values[41, 23] = np.nan
        rasters.write_raster(source / name / f"{day(18)}.tif", values)
    wfjax(*predict, f"--source={source}", DATE, f"--out={tmp_path / 'a.tif'}")
    values, profile = read(tmp_path / "a.tif")
    ((row, col),) = np.argwhere(np.isnan(values) & ~np.isnan(read(whole)[0]))
    assert rasterio.transform.xy(profile["transform"], row, col) == (623_500, 4_258_500)


def test_areas_are_ranked_by_the_fire_that_they_expect(whole):
    features = json.loads(whole.with_name(f"{whole.stem}_top_areas.geojson").read_text())[
        "features"
    ]
    sums = np.pad(np.nan_to_num(read(whole)[0]), ((0, 0), (0, 8))).reshape(6, 10, 8, 10).sum((1, 3))
    assert [each["properties"]["rank"] for each in features] == list(range(1, 49))
    np.testing.assert_allclose(
        [each["properties"]["expected_fire_km2"] for each in features],
        np.sort(sums, None)[::-1],
        rtol=1e-5,
    )
    row, col = np.unravel_index(sums.argmax(), sums.shape)
    centre = shapely.geometry.shape(features[0]["geometry"]).centroid
    found = pyproj.Transformer.from_crs(LONLAT, GRID.crs, always_xy=True).transform(
        centre.x, centre.y
    )
    assert found == pytest.approx(GRID.transform @ (10 * col + 5, 10 * row + 5), abs=5)


def test_earth_engine_gives_the_same_values_in_any_box(server, predict, tmp_path):
    inner = ["--bbox=-123.9,39.8,-123.2,40.3", DATE, f"--data_dir={tmp_path}"]
    wfjax(*predict, *inner, f"--source=ee:{PROJECT}", f"--out={tmp_path / 'ee.tif'}")
    assert not any("MOD14A1" in str(request) for request in server.requests)
    wider = f"--bbox={','.join(map(str, REGION))}"
    wfjax(*predict, *inner, wider, f"--source=ee:{PROJECT}", f"--out={tmp_path / 'wide.tif'}")
    (small, profile), (wide, outer) = read(tmp_path / "ee.tif"), read(tmp_path / "wide.tif")
    col, row = map(round, ~outer["transform"] @ (profile["transform"] @ (0, 0)))
    np.testing.assert_allclose(small, wide[row:, col:][: len(small), : small.shape[1]], atol=1e-5)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--date=2020-08-11"], "The latest date that works is 2020-08-10."),
        (["--date=2020-08-09..2020-08-12"], "A map of 2020-08-11 needs"),
        ([], "Give --date. The latest that works is 2020-08-10."),
        (["--date=20/07/2020"], "YYYY-MM-DD"),
        (["--date=2020-07-21..2020-07-20"], "runs backwards"),
        (["--date=2000-01-01..2020-07-20"], "over 366 days"),
        ([DATE, "--bbox=10,40,11,41"], "outside the source"),
        ([DATE, "--bbox=-121.2,38.4,-121.6,38.7"], "WEST less than EAST"),
        ([DATE, "--bbox=38.4,-121.6,38.7,-121.2"], "SOUTH < NORTH"),
        ([DATE, "--bbox=here"], "WEST,SOUTH,EAST,NORTH"),
        ([DATE, "--bbox=-121.845,38.5,-121.82,38.6"], "no weather"),
        ([DATE, "--window=0"], "between 1 and"),
        ([DATE, "--out=map.gpkg"], "end it in .tif"),
        ([DATE, "--regions=a.csv"], "does not apply"),
        ([DATE, "--config.data.resolution_m=500"], "are fixed"),
        ([DATE, "--workdir=."], "has no model.json"),
    ],
)
def test_mistakes_leave_an_earlier_map_and_nothing_else(
    predict, flags, message, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "map.tif").write_bytes(b"earlier")
    assert message in refusal(capsys, *predict, "--out=map.tif", *flags)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [
        ("map.tif", b"earlier")
    ]


def test_a_generated_source_marks_the_map(predict, tmp_path, capsys):
    wfjax(
        *predict, "--source=demo", DATE, "--bbox=-122,39,-121.5,39.5", f"--out={tmp_path / 'a.tif'}"
    )
    with rasterio.open(tmp_path / "a.tif") as file:
        assert file.tags()["generated"] == "true" and "generated data" in capsys.readouterr().out


@pytest.mark.slow
def test_a_model_of_real_rasters_maps_their_area(real_data, tmp_path):
    from rio_cogeo import cog_validate

    source = f"--source={real_data / 'wildfirespreadts'}"
    size = ["--config.data.resolution_m=375", "--config.data.tile_size=64"]
    wfjax("--config=daily_unet", source, f"--workdir={tmp_path}", *cli.TINY, *size)
    wfjax(
        "predict", f"--workdir={tmp_path}", source, "--date=latest", f"--out={tmp_path / 'a.tif'}"
    )
    assert cog_validate(tmp_path / "a.tif", strict=True)[0]
    profile, theirs = (
        read(tmp_path / "a.tif")[1],
        read(next((real_data / "wildfirespreadts").rglob("*.tif")))[1],
    )
    assert all(profile[key] == theirs[key] for key in ("crs", "transform", "width", "height"))


def test_a_worldwide_source_is_mapped_in_a_projection_that_suits_the_box(tmp_path):
    world = Grid.north_up(LONLAT, 0, 90, 1, 180, 360)
    rasters.write_raster(tmp_path / "erc.tif", np.full(world.shape, 50, "f"), world)
    (tmp_path / "layers.toml").write_text('[erc]\nfiles = "erc.tif"')
    fire_model(("erc",)).write(epath.Path(tmp_path / "model"))
    wfjax(
        "predict",
        f"--workdir={tmp_path}",
        f"--source={tmp_path}",
        DATE,
        "--bbox=-9,39,-8,40",
        f"--out={tmp_path / 'a.tif'}",
    )
    values, profile = read(tmp_path / "a.tif")
    assert values.shape == pytest.approx((111, 86), abs=3) and profile["crs"].is_projected
    assert np.isfinite(values).all()
