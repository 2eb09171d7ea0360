import datetime
import json

import numpy as np
import pyproj
import pytest
import shapely
import shapely.geometry

from tests.support import forest
from tests.support.datasets import examples
from tests.support.earth_engine.server import PROJECT
from tests.support.forest import place, write_events
from wfjax.datasets import ForestLossDrivers, LandCover, stored
from wfjax.errors import UserError
from wfjax.geo.grid import LONLAT

SETTINGS = {
    "image_size": 32,
    "region_radius_m": 90,
    "site_layers": (),
    "climate_layers": ("shortwave_down", "shortwave_up"),
    "climate_years": 2,
}
WEST, EAST = ("Mining", 2014, 50, 50, "train"), ("Mining", 2014, 50, 150, "val")


def build(source, events, data_dir, kind=ForestLossDrivers, beam=None, **settings):
    defaults = SETTINGS if kind is ForestLossDrivers else {"image_size": 32, "year": 2016}
    builder = kind(
        source=str(source), events=str(events), settings=defaults | settings, data_dir=str(data_dir)
    )
    stored.build(builder, beam)
    return stored.Dataset(builder.data_path)


def predictors(dataset, split):
    return dict(
        zip(
            dataset.metadata["predictors"],
            examples(dataset, split)[0]["inputs"]["predictors"],
            strict=True,
        )
    )


@pytest.fixture(scope="module")
def landsat(tmp_path_factory):
    return forest.write_landsat(tmp_path_factory.mktemp("landsat"))


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return write_events(tmp_path_factory.mktemp("events") / "events.csv", [WEST, EAST])


@pytest.fixture(scope="module")
def dataset(landsat, events, tmp_path_factory):
    return build(landsat, events, tmp_path_factory.mktemp("data"))


def test_scenes_are_judged_on_the_chip_within_four_years_after_the_loss(dataset):
    west, east = (examples(dataset, split)[0] for split in ("train", "validation"))
    assert west["scenes"]["date"].tolist() == [b"2015-02-01", b"2018-01-01"]
    assert east["scenes"]["date"].tolist() == [b"2015-02-01", b"2015-09-01", b"2018-01-01"]
    assert east["scenes"]["image"][1, ..., 0].mean() == pytest.approx(255 * 0.04 / 0.3, abs=0.3)


@pytest.mark.parametrize(("scenes", "median"), [(5, 0.05), (2, 0.05), (3, 0.05), (4, 0.045)])
def test_the_composite_is_the_median_of_the_clear_or_else_the_least_cloudy(
    landsat, events, tmp_path, scenes, median
):
    # In the west, from least cloudy: 0.03 and 0.07 (clear), 0.05 (cirrus), 0.04 and 0.06 (cloud).
    dataset = build(
        landsat, events, tmp_path, min_composite_scenes=scenes, pan_sharpen=False, climate_layers=()
    )
    red = examples(dataset, "train")[0]["inputs"]["composite"][..., 0]
    np.testing.assert_allclose(red, 255 * median / 0.3, atol=0.6)


def test_predictors_equal_hand_calculations(dataset):
    sunshine = [forest.shortwave(day) for day in forest.CLIMATE_DAYS if day.year in (2012, 2013)]
    expected = {
        "slope_mean": np.rad2deg(np.arctan(3 / 30.92)), "aspect_east_mean": -1, "nir_min": 0.3,
        "ndvi_mean": 0.25 / 0.35, "albedo_mean": 0.2, "shortwave_down_mean": np.mean(sunshine),
        "shortwave_down_min": min(sunshine), "shortwave_down_max": max(sunshine),
    }  # fmt: skip
    found = predictors(dataset, "train")
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.01)
    assert found["red_std"] > 1  # The bands are flat: only the panchromatic one has texture.


def test_earth_engine_gives_the_same_and_its_own_predictors(server, dataset, events, tmp_path):
    server.assets = forest.assets()
    remote = build(
        f"ee:{PROJECT}", events, tmp_path, site_layers=("peat", "road_distance", "city_travel_time")
    )
    for split, peat, col in (("train", 1, 50), ("validation", 0, 150)):
        ours, theirs = examples(remote, split)[0], examples(dataset, split)[0]
        np.testing.assert_array_equal(ours["scenes"]["date"], theirs["scenes"]["date"])
        np.testing.assert_allclose(
            ours["scenes"]["image"].astype(int), theirs["scenes"]["image"], atol=1
        )
        np.testing.assert_allclose(ours["maps"], theirs["maps"], rtol=5e-3, atol=5e-3)
        found, local = predictors(remote, split), predictors(dataset, split)
        assert found["shortwave_down_mean"] == pytest.approx(local["shortwave_down_mean"], abs=0.2)
        assert (found["peat"], found["city_travel_time"]) == (peat, pytest.approx(75))
        assert found["road_distance"] == pytest.approx(0.03 * col, abs=0.05)
    server.requests.clear()
    build(f"ee:{PROJECT}", events, tmp_path, region_radius_m=60)
    assert not server.requests


@pytest.mark.slow
def test_beam_gives_the_same(landsat, events, dataset, tmp_path):
    np.testing.assert_equal(examples(build(landsat, events, tmp_path, beam=[])), examples(dataset))


def test_polygons_and_a_releases_regions_land_on_the_right_pixels(landsat, tmp_path):
    # An L, on the 15 m grid's own edges.
    corners = [(0, 0), (0, 6), (2, 6), (2, 2), (4, 2), (4, 0)]
    features = [
        {
            "type": "Feature",
            "properties": {"label": "Mining", "year": 2014, "split": split},
            "geometry": shapely.geometry.mapping(
                shapely.Polygon([place(row + 50.25, col + 50.25) for row, col in corners])
            ),
        }
        for split in ("train", "val")
    ]
    (tmp_path / "a.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": features})
    )
    region = examples(build(landsat, tmp_path / "a.geojson", tmp_path, climate_layers=()))[0][
        "inputs"
    ]["region"]
    assert region.sum(axis=1)[region.any(axis=1)].tolist() == [12] * 4 + [4] * 4

    release = forest.write_release(tmp_path / "release", counts=(1, 1, 0), auxiliary=False)
    for table, old in (("train.csv", "-1.0,110.5,"), ("val.csv", "-1.1,110.5,")):
        (release / table).write_text(
            (release / table).read_text().replace(old, "{1},{0},".format(*place(100, 100)))
        )
    rebuilt = build(landsat, release, tmp_path, climate_layers=(), classes=("Plantation", "Other"))
    region = examples(rebuilt)[0]["inputs"]["region"]
    assert region.sum() == region[8:14, 6:16].sum() == 60


def test_no_event_is_dropped_silently(landsat, tmp_path):
    rows = [WEST, EAST, ("Logging road", 2011, 90, 90, "train"), ("Mining", 2014, 2, 900, "train")]
    events = write_events(tmp_path / "events.csv", rows)
    with pytest.raises(UserError, match=r"no usable scene.*events\.csv, line 5.*not swapped"):
        build(landsat, events, tmp_path)
    dataset = build(landsat, events, tmp_path, skip_events_without_scenes=True)
    assert list(dataset.metadata["left_out"].values()) == [
        [f"{events}, line 4"],
        [f"{events}, line 5"],
    ]
    assert ForestLossDrivers.summary(dataset.metadata).count("Left out 1") == 2


def test_an_early_loss_gets_landsat_8s_first_years(landsat, tmp_path):
    events = write_events(tmp_path / "a.csv", [("Mining", 2003, *WEST[2:]), EAST])
    dates = examples(build(landsat, events, tmp_path, climate_layers=()), "train")[0]["scenes"][
        "date"
    ]
    assert [datetime.date.fromisoformat(each.decode()).year for each in dates] == [2014, 2015]


def test_land_cover_tiles_keep_clear_of_events_and_of_each_other(landsat, events, tmp_path):
    dataset = build(landsat, events, tmp_path, LandCover, image_size=64, event_size=100)
    tiles = examples(dataset)
    assert dataset.metadata["classes"] == [10, 40] and len(tiles) > 10
    to_utm = pyproj.Transformer.from_crs(LONLAT, forest.GRID_30M.crs, always_xy=True)
    centres = np.array(
        [forest.GRID_30M.positions(*to_utm.transform(*each["location"])) for each in tiles]
    )
    for event in (WEST, EAST):
        assert np.abs(centres - event[2:4]).max(axis=1).min() > (64 + 100) / 4
    assert np.sort(np.abs(centres[:, None] - centres).max(axis=-1))[:, 1].min() >= 32
    assert all(0.3 < np.mean(each["label"] == 10) < 0.7 for each in tiles)
    with pytest.raises(UserError, match="Give --events"):
        build(landsat, "", tmp_path, LandCover)
