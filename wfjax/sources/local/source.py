"""The source for a folder of rasters."""

import dataclasses
import itertools
import pathlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from wfjax.errors import UserError, require
from wfjax.geo import fire, units
from wfjax.geo.channels import VISIBLE_BANDS
from wfjax.geo.grid import Grid, window_over
from wfjax.geo.layers import Kind, layer_named
from wfjax.geo.period import Date, Period
from wfjax.geo.resample import Raster
from wfjax.sources.base import LayerInfo, RasterSource
from wfjax.sources.local.images import Image, close_files, images_in
from wfjax.sources.local.manifest import MANIFEST_NAME, Entry, read_manifest
from wfjax.sources.local.patterns import find_files

_INDISPENSABLE = ("fire", "land_cover", "loss_year", "primary_forest", "qa", *VISIBLE_BANDS)


class LocalSource(RasterSource):
    """Any rasters that GDAL reads. The fire layer sets the default region and period."""

    kind = "local"
    range_advice = f"Set its unit, scale, offset, nodata or coding in {MANIFEST_NAME}."

    def __init__(self, address: str) -> None:
        path = pathlib.Path(address).expanduser().absolute()
        self._manifest = path if path.suffix == ".toml" else path / MANIFEST_NAME
        require(path.exists(), f"The source {address} does not exist. Give a folder, or `demo`.")
        require(
            self._manifest.is_file(),
            f"{address} has no {MANIFEST_NAME}. Write one that names each layer's files "
            "(see docs/sources.md).",
        )
        self._entries = read_manifest(self._manifest)
        self._indexes: dict[str, dict[Date | None, list[Image]]] = {}
        close_files()

    def identity(self, layers: Sequence[str]) -> Any:
        return {
            layer: [
                dataclasses.asdict(self._entry(layer)),
                [(p.name, p.stat().st_size, p.stat().st_mtime_ns) for p in self._files(layer)],
            ]
            for layer in layers
        }

    def footprint(self) -> Grid:
        return self.extent("fire")

    def extent(self, layer: str) -> Grid:
        images = itertools.chain.from_iterable(self._index(layer).values())
        first, *others = dict.fromkeys(image.grid for image in images)
        corners = [
            first.positions(*g.coordinates(*g.outline(), first.crs)) for g in (first, *others)
        ]
        return first.enclosing(*np.concatenate(corners, axis=1))

    def period(self) -> Period:
        dates = self.dates("fire", Period(Date.min, Date.max))
        require(dates, "The fire layer has no dates. Put {date:FORMAT} in its `files`.")
        return Period(dates[0], dates[-1])

    def info(self, layer: str) -> LayerInfo:
        entry, index = self._entry(layer), self._index(layer)
        unit = layer_named(layer).unit or next(iter(index.values()))[0].unit
        return LayerInfo(entry.files, unit, None in index, entry.window_days)

    def dates(self, layer: str, period: Period, area: Grid | None = None) -> list[Date]:
        dates = sorted(date for date in self._index(layer) if date and date in period)
        if area and layer_named(layer).in_scenes:
            return [
                d
                for d in dates
                if any(window_over(each.grid, area) for each in self._index(layer)[d])
            ]
        return dates

    def read(self, layer: str, date: Date | None, area: Grid) -> Raster | None:
        images = self._index(layer).get(date, [])
        if not images:
            return None
        image = (
            min(images, key=lambda each: _off_centre(each.grid, area)) if images[1:] else images[0]
        )
        window = window_over(image.grid, area)
        if window is None:
            return None
        values = image.read(window)
        if layer_named(layer).kind is Kind.FIRE:
            values = fire.CODINGS[self._entry(layer).coding](values)
        return Raster(values, image.grid.crop(window))

    def _entry(self, layer: str) -> Entry:
        require(
            layer in self._entries,
            f"{self._manifest} has no [{layer}] table, only: {', '.join(self._entries)}. Add one"
            + ("." if layer in _INDISPENSABLE else ", or train without that layer."),
        )
        return self._entries[layer]

    def _files(self, layer: str) -> dict[pathlib.Path, Date | None]:
        pattern = self._entry(layer).files
        files = find_files(self._manifest.parent, pattern)
        require(
            files,
            f"No file in {self._manifest.parent} matches {pattern!r}. Correct [{layer}].",
        )
        return files

    def _index(self, layer: str) -> dict[Date | None, list[Image]]:
        """Opens every file of the layer once, so that a bad one is met before any long work."""
        if layer not in self._indexes:
            index: dict[Date | None, list[Image]] = {}
            for path, named_date in self._files(layer).items():
                for own_date, image in images_in(path, self._entry(layer)):
                    date = own_date or named_date
                    if date in index and not layer_named(layer).in_scenes:
                        raise UserError(
                            f"Layer {layer} has two images for {date or 'all dates'}, in "
                            f"{index[date][0].address} and {image.address}. Keep one image a day "
                            "(gdalbuildvrt joins tiles), with {date:FORMAT} in `files`."
                        )
                    index.setdefault(date, []).append(_in_catalogue_unit(image, layer))
            self._indexes[layer] = index
        return self._indexes[layer]


def _off_centre(scene: Grid, area: Grid) -> float:
    """A scene's corners are empty, so of two that overlap, the more central one serves."""
    row, col = scene.positions(*area.centre(scene.crs))
    return float(
        np.nan_to_num(np.hypot(row / scene.height - 0.5, col / scene.width - 0.5), nan=np.inf)
    )


def _in_catalogue_unit(image: Image, layer: str) -> Image:
    name = f"The `unit` of layer {layer} ({image.address})"
    scale, offset = units.conversion(image.unit, layer_named(layer).unit, name)
    return dataclasses.replace(
        image, scale=image.scale * scale, offset=image.offset * scale + offset
    )
