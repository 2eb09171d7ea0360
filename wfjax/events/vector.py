"""Events from GeoJSON, GeoPackage, shapefiles and whatever else GDAL reads."""

import dataclasses
import pathlib

import pyogrio
import pyogrio.raw
import shapely

from wfjax.errors import UserError, require
from wfjax.events.event import MAX_EVENTS, Event, column_for
from wfjax.events.table import check_columns
from wfjax.geo.grid import LONLAT
from wfjax.geo.shapes import polygons_of, projected


def read_vector(path: pathlib.Path) -> list[Event]:
    try:
        layers = [name for name, geometry_type in pyogrio.list_layers(path) if geometry_type]
        require(
            len(layers) == 1,
            f"{path} has {len(layers)} layers of shapes. Export the one with the events.",
        )
        about, _, shapes, fields = pyogrio.raw.read(
            path, layer=layers[0], force_2d=True, max_features=MAX_EVENTS + 1
        )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise UserError(
            f"Cannot read {path} ({str(error).split(';')[0]}). Give CSV, GeoJSON, GeoPackage or "
            "a shapefile."
        ) from None
    require(about["crs"], f"{path} names no projection. Keep a shapefile's .prj beside it.")
    require(len(shapes) <= MAX_EVENTS, f"{path} has over {MAX_EVENTS:,} events. Split it.")
    columns = [column_for(name) for name in about["fields"]]
    check_columns(columns, str(path))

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
        values = {
            column: field[index] for column, field in zip(columns, fields, strict=True) if column
        }
        event = Event.from_fields(values | {"longitude": centre.x, "latitude": centre.y}, origin)
        events.append(dataclasses.replace(event, region=region))
    return events
