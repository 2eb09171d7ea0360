"""The events that `--events` names."""

import dataclasses
import pathlib
import zipfile
from typing import Any, NamedTuple

import shapely
from etils import epath

from wfjax import files
from wfjax.datasets.forest import release_files
from wfjax.datasets.stored import default_data_dir
from wfjax.errors import require
from wfjax.events.event import Event
from wfjax.events.release import Release
from wfjax.events.table import read_table
from wfjax.events.vector import read_vector
from wfjax.geo.grid import LONLAT, Window
from wfjax.geo.shapes import moved, projected
from wfjax.sources import DEMO
from wfjax.sources.base import RasterSource
from wfjax.sources.demo.forest import Forest
from wfjax.sources.landsat import chip_grid

_RELEASE_IMAGE_SIZE = 332


class Events(NamedTuple):
    """`vetted` events are a release's, whose authors have already dropped the doubtful ones."""

    events: list[Event]
    vetted: bool = False

    @property
    def identity(self) -> Any:
        """The content, so that saving a file again does not make another dataset."""
        return [
            (
                e.longitude,
                e.latitude,
                e.year,
                e.fine_label,
                e.merged_label,
                e.split,
                e.region and e.region.wkb_hex,
            )
            for e in self.events
        ] + [self.vetted]


def open_release(address: str, data_dir: str | None) -> Release:
    folder = epath.Path(data_dir or default_data_dir())
    return Release(
        address, pathlib.Path(files.cache_dir() if files.is_remote(folder) else folder, "downloads")
    )


def load_events(address: str, source: RasterSource, seed: int, data_dir: str | None) -> Events:
    if address == DEMO or (not address and source.generated):
        require(
            source.generated, "The demo's events are on the demo's landscape. Give --events=FILE."
        )
        return Events(
            [
                Event(
                    f"demo event {number}",
                    shape.centroid.y,
                    shape.centroid.x,
                    year,
                    label,
                    "",
                    region=shape,
                )
                for number, (shape, year, label) in enumerate(Forest(seed).losses(), 1)
            ]
        )
    require(
        address, "Give --events: a CSV, GeoJSON, GeoPackage or shapefile, or the ForestNet release."
    )
    path = pathlib.Path(address).expanduser()
    if address.startswith(("http://", "https://")) or path.is_dir() or _is_release_zip(path):
        release = open_release(address, data_dir)
        return Events(
            [dataclasses.replace(e, region=_region(release, e)) for e in release.events()],
            vetted=True,
        )
    require(path.exists(), f"The events file {address} does not exist.")
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return Events(read_table(path.read_bytes(), address))
    return Events(read_vector(path))


def _is_release_zip(path: pathlib.Path) -> bool:
    """A zipped shapefile is not. A damaged zip is left for the release's reader to report."""
    if path.suffix.lower() != ".zip" or not zipfile.is_zipfile(path):
        return path.suffix.lower() == ".zip"
    with zipfile.ZipFile(path) as archive:
        return not any(name.lower().endswith(".shp") for name in archive.namelist())


def _region(release: Release, event: Event) -> shapely.Geometry | None:
    """From the release's pixels, whose centre is the event, to longitude and latitude."""
    if (region := release.region(event)) is None:
        return None
    has_image = "composite.png" in release.listing(event, "images/visible")
    height, width = (
        release_files.image_shape(release, event) if has_image else (_RELEASE_IMAGE_SIZE,) * 2
    )
    centre = chip_grid(event.longitude, event.latitude, 0)
    to_metres = centre.crop(Window(-height // 2, -width // 2, height, width)).transform
    return projected(moved(region, to_metres), centre.crs, LONLAT)
