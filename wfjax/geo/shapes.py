"""Regions as shapes, and as masks."""

import numpy as np
import pyproj
import shapely
import shapely.affinity
from affine import Affine
from jaxtyping import Bool

from wfjax.errors import require
from wfjax.geo.grid import transformer

Mask = Bool[np.ndarray, "height width"]

_ELLIPSOID = pyproj.Geod(ellps="WGS84")


def projected(shape: shapely.Geometry, source_crs: str, target_crs: str) -> shapely.Geometry:
    return shapely.transform(
        shape, transformer(source_crs, target_crs).transform, interleaved=False
    )


def moved(shape: shapely.Geometry, transform: Affine) -> shapely.Geometry:
    return shapely.affinity.affine_transform(shape, transform.to_shapely())


def area_ha(lonlat_shape: shapely.Geometry) -> float:
    """On the ellipsoid, without holes."""
    return _ELLIPSOID.geometry_area_perimeter(shapely.orient_polygons(lonlat_shape))[0] / 10_000


def polygons_of(shape: shapely.Geometry, origin: str) -> shapely.Geometry:
    """Mends rings that cross themselves, as outlines traced from rasters often do."""
    finite = np.isfinite(shapely.get_coordinates(shape)).all()
    require(finite, f"{origin} has coordinates that are not on Earth. Check its projection.")
    mended = shapely.make_valid(shape, method="structure", keep_collapsed=False)
    require(
        mended.area > 0,
        f"{origin} is a {shape.geom_type} with no area. Give a polygon or one point.",
    )
    return mended


def region_mask(region: shapely.Geometry, shape: tuple[int, int], origin: str) -> Mask:
    """The pixels whose centres are in a region given in pixel coordinates, and at least one."""
    inside = region.intersection(shapely.box(0, 0, shape[1], shape[0]))
    require(
        inside.area > 0, f"The region of {origin} lies outside its image. Check its coordinates."
    )
    rows, cols = np.ogrid[: shape[0], : shape[1]]
    mask = shapely.contains_xy(region, cols + 0.5, rows + 0.5)
    if not mask.any():
        point = inside.representative_point()
        mask[int(point.y), int(point.x)] = True
    return mask
