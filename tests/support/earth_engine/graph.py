"""Evaluates Earth Engine expression graphs over known rasters, as strictly as the service.

Nothing here uses wfjax's resampler: reprojection is pyproj's and averaging is GDAL's.
"""

import dataclasses
import datetime
import functools
import re

import numpy as np
import pyproj
import rasterio.warp
import shapely

from wfjax.geo.grid import Grid
from wfjax.geo.region import Box

# What a composite falls back to.
ONE_DEGREE = Grid.north_up("EPSG:4326", -180, 90, 1, 180, 360)


class RefusedError(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


@dataclasses.dataclass(frozen=True)
class Band:
    """`render(grid)` gives floats on any grid, with NaN where masked."""

    name: str
    projection: Grid
    render: object
    dtype: str = "float64"
    # Whether masked pixels beyond `projection` are outside the image's footprint.
    bounded: bool = True

    def apply(self, function, **changes):
        return dataclasses.replace(self, render=lambda grid: function(self.render(grid)), **changes)


@dataclasses.dataclass(frozen=True)
class Image:
    bands: tuple
    properties: dict = dataclasses.field(default_factory=dict)

    def map(self, function):
        return Image(tuple(map(function, self.bands)))


@functools.lru_cache(maxsize=16)
def nearest(source, target):
    """Each target pixel's row and column in the source, and whether it is inside."""
    cols, rows = np.arange(target.width) + 0.5, np.arange(target.height)[:, None] + 0.5
    t, s = target.transform, ~source.transform
    x, y = t.a * cols + t.c, t.e * rows + t.f
    if source.crs != target.crs:
        transformer = pyproj.Transformer.from_crs(target.crs, source.crs, always_xy=True)
        x, y = transformer.transform(*map(np.array, np.broadcast_arrays(x, y)))
    rows, cols = np.floor(s.e * y + s.f).astype(int), np.floor(s.a * x + s.c).astype(int)
    inside = ((rows >= 0) & (rows < source.height)) & ((cols >= 0) & (cols < source.width))
    return rows.clip(0, source.height - 1), cols.clip(0, source.width - 1), inside


def stored_image(grid, bands, stamp=None):
    """An asset's image. `bands` maps names to arrays, or to functions that make them."""

    def render(values, target):
        rows, cols, inside = nearest(grid, target)
        values = values() if callable(values) else values
        return np.where(inside, values[rows, cols], np.float32("nan"))

    properties = {"system:time_start": int(stamp.timestamp() * 1000)} if stamp else {}
    return Image(
        tuple(Band(n, grid, functools.partial(render, v)) for n, v in bands.items()), properties
    )


def _milliseconds(value):
    if isinstance(value, str):
        return (
            datetime.datetime.fromisoformat(value).replace(tzinfo=datetime.UTC).timestamp() * 1000
        )
    return value


def _select(input, bandSelectors):
    chosen = []
    for selector in bandSelectors:
        found = [
            b
            for i, b in enumerate(input.bands)
            if selector == i or re.fullmatch(str(selector), b.name)
        ]
        if not found:
            raise RefusedError(f"Image.select: Band pattern '{selector}' did not match any bands.")
        chosen += found
    return Image(tuple(chosen), input.properties)


def _rename(input, names):
    if len(names) != len(input.bands):
        raise RefusedError("Image.rename: The number of names must match the number of bands.")
    return Image(
        tuple(dataclasses.replace(b, name=n) for b, n in zip(input.bands, names, strict=True))
    )


def _combine(collection, merge):
    def band(name):
        def render(grid):
            return merge([_select(image, [name]).bands[0].render(grid) for image in collection])

        return Band(name, ONE_DEGREE, render, bounded=False)

    return Image(tuple(band(each.name) for each in collection[0].bands) if collection else ())


def _last_on_top(layers):
    return functools.reduce(lambda below, above: np.where(np.isnan(above), below, above), layers)


def _reduce_resolution(image, reducer, bestEffort=False, maxPixels=64):
    def reduced(band):
        if band.projection is ONE_DEGREE:
            raise RefusedError("Image.reduceResolution: The input has no valid default projection.")

        def render(grid):
            ratio = grid.pixel_size_m / band.projection.pixel_size_m
            if not bestEffort and ratio**2 > maxPixels:
                raise RefusedError(
                    "Image.reduceResolution: Too many input pixels per output pixel."
                )
            if abs(ratio - 1) < 1e-6 and band.projection.crs == grid.crs:
                return band.render(grid)
            return rasterio.warp.reproject(
                band.render(band.projection),
                np.full(grid.shape, np.nan),
                src_transform=band.projection.transform,
                src_crs=band.projection.crs,
                src_nodata=np.nan,
                dst_transform=grid.transform,
                dst_crs=grid.crs,
                resampling=rasterio.warp.Resampling[reducer],
            )[0]

        return dataclasses.replace(band, render=render)

    return image.map(reduced)


def _constant_of(image):
    return image.bands[0].render(None)


def _unmask(input, value, sameFootprint=True):
    def filled(band):
        def render(grid):
            values = band.render(grid)
            within = nearest(band.projection, grid)[2] if sameFootprint and band.bounded else True
            return np.where(np.isnan(values) & within, _constant_of(value), values)

        return dataclasses.replace(band, render=render)

    return input.map(filled)


def _arithmetic(operation):
    return lambda image1, image2: image1.map(
        lambda b: b.apply(lambda v: operation(v, _constant_of(image2)))
    )


def _cast(dtype):
    def convert(values):
        if np.dtype(dtype).kind == "f":
            return values.astype(dtype)
        return np.trunc(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)

    return lambda value: value.map(lambda band: band.apply(convert, dtype=dtype))


def _in_range(leftValue, rightField):
    return lambda image: leftValue[0] <= image.properties.get(rightField, np.nan) < leftValue[1]


def _intersects(leftField, rightValue):
    return lambda image: rightValue.intersects(
        shapely.box(*dataclasses.astuple(Box.around(image.bands[0].projection)))
    )


def _distance(features, searchRadius):
    """For features near the equator, where a degree is the same both ways."""

    def render(grid):
        rows, cols = np.indices(grid.shape) + 0.5
        metres = 111_320 * shapely.distance(
            features, shapely.points(*grid.coordinates(rows, cols, "EPSG:4326"))
        )
        return np.where(metres <= searchRadius, metres, np.nan)

    return Image((Band("distance", ONE_DEGREE, render, bounded=False),))


def _projection(image):
    if len({band.projection for band in image.bands}) != 1:
        raise RefusedError("Image.projection: The bands have different projections.")
    return image.bands[0].projection


FUNCTIONS = {
    "AggregateFeatureCollection.array": lambda collection, property: [
        i.properties[property] for i in collection
    ],
    "AggregateFeatureCollection.max": lambda collection, property: max(
        i.properties[property] for i in collection
    ),
    "Collection.filter": lambda collection, filter: [
        image for image in collection if filter(image)
    ],
    "Collection.first": lambda collection: collection[0] if collection else None,
    "Date": lambda value: _milliseconds(value),
    "DateRange": lambda start, end: (_milliseconds(start), _milliseconds(end)),
    "Filter.dateRangeContains": _in_range,
    "Image.add": _arithmetic(np.add),
    "Image.bandNames": lambda image: [band.name for band in image.bands],
    "Image.clamp": lambda input, low, high: input.map(
        lambda b: b.apply(lambda v: v.clip(low, high))
    ),
    "Image.constant": lambda value: Image((Band("constant", ONE_DEGREE, lambda grid: value),)),
    "Image.multiply": _arithmetic(np.multiply),
    "Image.projection": _projection,
    "Image.reduceResolution": _reduce_resolution,
    "Image.rename": _rename,
    "Image.round": lambda value: value.map(lambda band: band.apply(np.round)),
    "Image.select": _select,
    "Image.setDefaultProjection": lambda image, crs: image.map(
        lambda b: dataclasses.replace(b, projection=crs)
    ),
    "Image.toDouble": _cast("float64"),
    "Image.toFloat": _cast("float32"),
    "Image.toInt16": _cast("int16"),
    "Image.toUint8": _cast("uint8"),
    "Image.toUint16": _cast("uint16"),
    "Image.unmask": _unmask,
    "ImageCollection.fromImages": lambda images: images,
    "ImageCollection.mosaic": lambda collection: _combine(collection, _last_on_top),
    "ImageCollection.toBands": lambda collection: Image(
        tuple(
            dataclasses.replace(b, name=f"{i}_{b.name}")
            for i, image in enumerate(collection)
            for b in image.bands
        )
    ),
    "Projection.crs": lambda projection: projection.crs,
    "Collection.distance": _distance,
    "Feature": lambda geometry: geometry,
    "Filter.intersects": _intersects,
    "GeometryConstructors.Polygon": lambda coordinates, evenOdd=True: shapely.Polygon(
        coordinates[0]
    ),
    "reduce.mean": lambda collection: _combine(collection, lambda layers: np.mean(layers, axis=0)),
    "Reducer.mean": lambda: "average",
}


def evaluate(expression, assets):
    """`assets` maps ids to an Image, a list of them for a collection, or a geometry for a table."""

    def loader(kind, name):
        def load(id):
            if id not in assets:
                raise RefusedError(f"{name}.load: {name} asset '{id}' not found (does not exist).")
            if not isinstance(assets[id], kind):
                raise RefusedError(f"{name}.load: Asset '{id}' is not an {name}.")
            return assets[id]

        return load

    functions = FUNCTIONS | {
        "Image.load": loader(Image, "Image"),
        "ImageCollection.load": loader(list, "ImageCollection"),
        "Collection.loadTable": lambda tableId: loader(shapely.Geometry, "Table")(tableId),
    }

    @functools.cache
    def named(reference):
        return value_of(expression["values"][reference])

    def value_of(node):
        ((kind, content),) = node.items()
        if kind == "constantValue":
            return content
        if kind == "valueReference":
            return named(content)
        if kind == "arrayValue":
            return [value_of(each) for each in content["values"]]
        name = content.get("functionName") if kind == "functionInvocationValue" else kind
        if name not in functions:
            raise RefusedError(f"Unknown algorithm: {name}")
        arguments = {key: value_of(each) for key, each in content.get("arguments", {}).items()}
        for key, argument in arguments.items():
            if argument is None:
                raise RefusedError(f"{name}: Parameter '{key}' is required and may not be null.")
        return functions[name](**arguments)

    return named(expression["result"])
