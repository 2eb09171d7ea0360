"""Each region's pixels at 15 m, coloured by their own most likely driver."""

import contextlib
import pathlib
from collections.abc import Callable, Iterator, Sequence

import matplotlib
import numpy as np
import shapely

from wfjax.errors import require
from wfjax.events.event import Event
from wfjax.geo.grid import LONLAT, Grid, Window, window_over
from wfjax.geo.layers import Kind
from wfjax.geo.resample import Raster, resample
from wfjax.geo.shapes import projected
from wfjax.maps import geotiff
from wfjax.maps.region_views import View
from wfjax.settings.forest import PIXEL_SIZE_M
from wfjax.sources.landsat import chip_grid

# One UTM zone's projection serves this far, with little distortion.
MAX_DEGREES_ACROSS = 60


@contextlib.contextmanager
def painter(
    path: pathlib.Path,
    events: Sequence[Event],
    radius_m: float,
    classes: Sequence[str],
    tags: dict[str, str],
) -> Iterator[Callable[[View, np.ndarray], None]]:
    """A sparse GeoTIFF, in which 0 is outside every region and 1 is the first class."""
    grid = _grid(events, radius_m)
    with (
        geotiff.bounded_cache(),
        geotiff.created(path, grid, 1, "uint16", 0, compress="deflate") as file,
    ):
        colours = matplotlib.colormaps["tab10"](np.arange(len(classes)) % 10, bytes=True).tolist()
        file.write_colormap(1, {0: (0, 0, 0, 0)} | dict(enumerate(map(tuple, colours), 1)))
        file.update_tags(**tags, **{f"class_{code}": name for code, name in enumerate(classes, 1)})

        def paint(view: View, found: np.ndarray) -> None:
            codes = np.full(view.mask.shape, np.nan, np.float32)
            codes[view.mask] = found + 1
            if part := window_over(grid, view.grid):
                new = resample(Raster(codes, view.grid), grid.crop(part), Kind.CLASSES)
                old = file.read(1, window=geotiff.window(part))
                file.write(
                    np.where(np.isnan(new), old, new).astype(old.dtype),
                    1,
                    window=geotiff.window(part),
                )

        yield paint


def _grid(events: Sequence[Event], radius_m: float) -> Grid:
    """Landsat's own pixels, in the zone at the middle of the events."""
    shapes = [event.region or shapely.Point(event.longitude, event.latitude) for event in events]
    west, south, east, north = shapely.total_bounds(shapes)
    require(
        east - west <= MAX_DEGREES_ACROSS,
        f"For --pixels, regions must lie within {MAX_DEGREES_ACROSS} degrees. Split them.",
    )
    lattice = chip_grid((west + east) / 2, (south + north) / 2, 0)
    corners = shapely.get_coordinates(
        projected(shapely.GeometryCollection(shapes), LONLAT, lattice.crs)
    )
    window = Window.around(*lattice.positions(*corners.T))
    return lattice.crop(window.widened(2 + int(radius_m / PIXEL_SIZE_M)))
