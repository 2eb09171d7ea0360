"""Classified regions as GeoPackage, GeoJSON or CSV, and their areas by driver and year."""

import collections
import math
import pathlib
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyogrio.raw
import shapely

from wfjax import files
from wfjax.events.event import Event
from wfjax.geo.grid import LONLAT
from wfjax.geo.shapes import area_ha
from wfjax.maps.drivers import Verdicts

Columns = dict[str, list[Any]]

FORMATS = {".gpkg": "GPKG", ".geojson": "GeoJSON", ".json": "GeoJSON", ".csv": "CSV"}


def tabulate(
    events: Sequence[Event],
    verdicts: Verdicts,
    classes: Sequence[str],
    radius_m: float,
    generated: bool,
) -> Columns:
    """The input's own columns, then ours. One of theirs that has a name of ours gains `input_`."""
    known = [None if np.isnan(row).any() else row for row in verdicts.probabilities.tolist()]
    ours: Columns = {"driver": [row and classes[int(np.argmax(row))] for row in known]}
    for index, name in enumerate(classes):
        column = _unused("p_" + re.sub(r"\W+", "_", name.lower()).strip("_"), ours, "{}_")
        ours[column] = [row and round(row[index], 6) for row in known]
    disc_ha = math.pi * radius_m**2 / 10_000
    ours["area_ha"] = [round(area_ha(e.region) if e.region else disc_ha, 4) for e in events]
    ours["note"] = list(verdicts.notes)
    if generated:
        ours["generated"] = [True] * len(events)
    theirs: Columns = {}
    for name in dict.fromkeys(name for event in events for name in event.columns):
        theirs[_unused(name, [*theirs, *ours], "input_{}")] = [e.columns.get(name) for e in events]
    return theirs | ours


def summary(events: Sequence[Event], columns: Columns) -> list[list[Any]]:
    areas = collections.defaultdict(list)
    for event, driver, area in zip(events, columns["driver"], columns["area_ha"], strict=True):
        areas[event.year, driver or "(no imagery)"].append(area)
    rows = [
        [driver, year, len(each), round(sum(each), 2)]
        for (year, driver), each in sorted(areas.items())
    ]
    return [["driver", "year", "regions", "area_ha"], *rows]


def write(path: pathlib.Path, events: Sequence[Event], columns: Columns) -> None:
    driver = FORMATS[path.suffix.lower()]
    if driver == "CSV":
        path.write_bytes(files.as_csv([list(columns), *zip(*columns.values(), strict=True)]))
        return
    shapes = [event.region or shapely.Point(event.longitude, event.latitude) for event in events]
    kinds = {"Point" if event.region is None else "MultiPolygon" for event in events}
    options = {"RFC7946": "YES"}
    if driver == "GPKG":
        # The format's own two columns must not take the place of the user's.
        options = {
            "FID": _unused("fid", columns, "{}_"),
            "GEOMETRY_NAME": _unused("geom", columns, "{}_"),
        }
    pyogrio.raw.write(
        path,
        shapely.to_wkb(shapes),
        [_field(values) for values in columns.values()],
        list(columns),
        [np.array([value is None for value in values]) for values in columns.values()],
        layer="drivers",
        driver=driver,
        geometry_type=kinds.pop() if len(kinds) == 1 else "Unknown",
        crs=LONLAT,
        promote_to_multi=all(event.region for event in events),
        layer_options=options,
    )


def _unused(name: str, taken: Iterable[str], change: str) -> str:
    """GeoPackage ignores the case of names."""
    lowered = {each.lower() for each in taken}
    while name.lower() in lowered:
        name = change.format(name)
    return name


def _field(values: list[Any]) -> np.ndarray:
    kinds = {type(value) for value in values if value is not None}
    if len(kinds) == 1 and kinds <= {bool, int, float}:
        return np.array([value or 0 for value in values], kinds.pop())
    return np.array([value if value is None else str(value) for value in values], object)
