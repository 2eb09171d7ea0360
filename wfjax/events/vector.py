"""Events from GeoJSON, GeoPackage, shapefiles and whatever else GDAL reads."""

import dataclasses
import json
import pathlib
from typing import Any

import numpy as np
import pyogrio
import pyogrio.raw
import shapely

from wfjax.errors import UserError, require
from wfjax.events.event import FOR_TRAINING, MAX_EVENTS, Event, Needs
from wfjax.geo.grid import LONLAT
from wfjax.geo.shapes import polygons_of, projected


def read_vector(path: pathlib.Path, needs: Needs = FOR_TRAINING) -> list[Event]:
    try:
        layers = [name for name, geometry_type in pyogrio.list_layers(path) if geometry_type]
        require(
            len(layers) == 1,
            f"{path} has {len(layers)} layers of shapes. Export the one with the events.",
        )
        about, _, shapes, fields = pyogrio.raw.read(
            path,
            layer=layers[0],
            force_2d=True,
            datetime_as_string=True,
            max_features=MAX_EVENTS + 1,
        )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise UserError(
            f"Cannot read {path} ({str(error).split(';')[0]}). Give CSV, GeoJSON, GeoPackage or "
            "a shapefile."
        ) from None
    require(about["crs"], f"{path} names no projection. Keep a shapefile's .prj beside it.")
    require(len(shapes) <= MAX_EVENTS, f"{path} has over {MAX_EVENTS:,} events. Split it.")
    if path.suffix.lower() in (".geojson", ".json"):
        _require_all_read(path, len(shapes))
    columns = needs.columns(about["fields"], str(path))
    values = [_cells(field, dtype) for field, dtype in zip(fields, about["dtypes"], strict=True)]

    events = []
    for index, shape in enumerate(shapely.from_wkb(shapes, on_invalid="ignore")):
        origin = f"{path}, feature {index + 1}"
        require(
            shape is not None and not shape.is_empty,
            f"{origin} has no geometry. Draw it, or remove it.",
        )
        shape = projected(shape, about["crs"], LONLAT)
        region = None if shapely.get_num_coordinates(shape) == 1 else polygons_of(shape, origin)
        centre = (region or shape).centroid
        row = [field[index] for field in values]
        known, own = (
            dict(zip(columns, row, strict=True)),
            dict(zip(about["fields"], row, strict=True)),
        )
        known |= {"longitude": centre.x, "latitude": centre.y}
        event = Event.from_fields(known, own, origin, needs)
        events.append(dataclasses.replace(event, region=region))
    return events


def _cells(field: np.ndarray, dtype: str) -> list[Any]:
    """Python's values. Whole numbers and booleans arrive as floats if any is missing."""
    if field.dtype.kind != "f":
        return [each.tolist() if isinstance(each, np.ndarray) else each for each in field.tolist()]
    restored = {"b": bool, "i": int}.get(np.dtype(dtype).kind, float)
    return [None if np.isnan(each) else restored(each) for each in field.tolist()]


def _require_all_read(path: pathlib.Path, count: int) -> None:
    """GDAL passes over a malformed feature without a word."""
    try:
        listed = len(json.loads(path.read_bytes()).get("features", ()))
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON ({error}). Export it again.") from None
    require(listed <= count, f'{listed - count} features of {path} lack "type": "Feature". Add it.')
