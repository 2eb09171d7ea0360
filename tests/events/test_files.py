import dataclasses
import json

import numpy as np
import pyogrio.raw
import pytest
import shapely

from wfjax.errors import UserError
from wfjax.events.table import read_table
from wfjax.events.vector import read_vector
from wfjax.geo.shapes import projected

CLEAN = "label,latitude,longitude,year\nMining,-1.25,110.5,2015\nFish pond,0.5,101,2009\n"


def content(events):
    return [dataclasses.replace(event, origin="") for event in events]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'Losses, by "driver"\n\n' + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace(",", " , ").replace("2015", "2015.0").replace("-1", "\N{MINUS SIGN}1"),
        'Notes,Loss Year,LAT,Lon,Label,\n"a, b\nc",2015,"-1,25",110.5,Mining,\n'
        ",2009,0.5,101,Fish pond\n",
    ],
)
def test_spreadsheet_forms_read_like_the_clean_file(text):
    expected = content(read_table(CLEAN.encode(), "a.csv"))
    assert [(each.fine_label, each.latitude, each.year) for each in expected] == [
        ("Mining", -1.25, 2015),
        ("Fish pond", 0.5, 2009),
    ]
    assert content(read_table(text.encode(), "a.csv")) == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN.replace("-1.25,110.5", "110.5,-1.25"), "a.csv, line 2: .* Swap the two"),
        (CLEAN.replace("0.5,101", "0,5,101"), "line 3 has more cells"),
        (CLEAN.replace("2009", "09"), "line 3: year is 09"),
        (CLEAN.replace("-1.25", "1°15'S"), "line 2: latitude is"),
        (CLEAN.replace("-1.25", "nan"), "line 2: latitude is"),
        (CLEAN.replace("Mining", ""), "line 2 has no label"),
        (CLEAN.replace("year", "when"), "column named year"),
        (CLEAN.replace("year", "lat"), "two columns for latitude"),
        ("", "needs a header row"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_mistakes_name_the_line(data, message):
    with pytest.raises(UserError, match=message):
        read_table(data if isinstance(data, bytes) else data.encode(), "a.csv")


@pytest.mark.parametrize("suffix", ["geojson", "gpkg", "shp"])
@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32749"])
def test_vector_formats_and_projections_agree(tmp_path, suffix, crs):
    ring = shapely.box(110.0, -1.02, 110.02, -1.0) - shapely.box(110.005, -1.015, 110.015, -1.005)
    fields = [np.array(["Mining"], object), np.array([2015])]
    shapes = shapely.to_wkb([projected(ring, "EPSG:4326", crs)])
    pyogrio.raw.write(
        tmp_path / f"a.{suffix}",
        shapes,
        fields,
        ["LABEL", "Year"],
        crs=crs,
        geometry_type="Polygon",
    )
    (event,) = read_vector(tmp_path / f"a.{suffix}")
    assert (event.longitude, event.latitude) == pytest.approx((110.01, -1.01))
    assert (event.fine_label, event.year) == ("Mining", 2015)
    assert event.region.symmetric_difference(ring).area < 1e-4 * ring.area


def geojson(path, geometry):
    feature = {
        "type": "Feature",
        "properties": {"label": "Mining", "year": 2015},
        "geometry": geometry,
    }
    path.write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))
    return path


def test_a_point_has_no_region(tmp_path):
    (event,) = read_vector(
        geojson(tmp_path / "a.geojson", {"type": "Point", "coordinates": [110, -1, 30]})
    )
    assert (event.longitude, event.latitude, event.region) == (110, -1, None)


@pytest.mark.parametrize(
    ("geometry", "message"),
    [
        (None, "feature 1 has no geometry"),
        ({"type": "LineString", "coordinates": [[110, -1], [111, -1]]}, "LineString with no area"),
        ({"type": "Point", "coordinates": [-1, 110]}, "Swap the two"),
    ],
)
def test_bad_geometry_names_the_feature(tmp_path, geometry, message):
    with pytest.raises(UserError, match=message):
        read_vector(geojson(tmp_path / "a.geojson", geometry))


def test_a_malformed_feature_is_not_passed_over(tmp_path):
    point = {
        "geometry": {"type": "Point", "coordinates": [111, -1]},
        "properties": {"year": 2015, "label": "a"},
    }
    features = [point | {"type": "feature"}, point | {"type": "Feature"}]
    (tmp_path / "a.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": features})
    )
    with pytest.raises(UserError, match="1 features of"):
        read_vector(tmp_path / "a.geojson")
