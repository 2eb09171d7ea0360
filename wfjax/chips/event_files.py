"""The events that `--events` names."""

import dataclasses
import pathlib
import zipfile
from typing import Any, NamedTuple

import shapely

from wfjax import files
from wfjax.chips import release as release_files
from wfjax.errors import require
from wfjax.events.event import FOR_TRAINING, Event, Needs
from wfjax.events.release import Release
from wfjax.events.table import read_table
from wfjax.events.vector import read_vector
from wfjax.geo.grid import LONLAT
from wfjax.geo.shapes import moved, projected
from wfjax.sources import DEMO
from wfjax.sources.base import RasterSource
from wfjax.sources.demo.forest import Forest

_RELEASE_IMAGE_SHAPE = (332, 332)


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


def open_release(address: str, data_dir: str | None, any_table: bool = False) -> Release:
    return Release(address, pathlib.Path(files.downloads_dir(data_dir)), any_table)


def load_events(
    address: str, source: RasterSource, seed: int, data_dir: str | None, needs: Needs = FOR_TRAINING
) -> Events:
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
                    columns={"label": label, "year": year},
                )
                for number, (shape, year, label) in enumerate(Forest(seed).losses(), 1)
            ]
        )
    require(
        address, "Give --events: a CSV, GeoJSON, GeoPackage or shapefile, or the ForestNet release."
    )
    path = pathlib.Path(address).expanduser()
    if address.startswith(("http://", "https://")) or path.is_dir() or _is_release_zip(path):
        return Events(placed_events(open_release(address, data_dir), needs), vetted=True)
    require(path.exists(), f"The file {address} does not exist.")
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return Events(read_table(path.read_bytes(), address, needs))
    return Events(read_vector(path, needs))


def placed_events(release: Release, needs: Needs) -> list[Event]:
    """With regions in longitude and latitude, and the split among their columns."""
    return [
        dataclasses.replace(
            event,
            region=_region(release, event),
            columns={**event.columns, "split": event.split}
            if event.split and "split" not in event.columns
            else event.columns,
        )
        for event in release.events(needs)
    ]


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
    has_image = release_files.has_composite(release, event)
    shape = release_files.image_shape(release, event) if has_image else _RELEASE_IMAGE_SHAPE
    grid = release_files.grid_of(event, shape)
    return projected(moved(region, grid.transform), grid.crs, LONLAT)
