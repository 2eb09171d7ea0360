"""One event's images and predictors, from a raster source."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
import shapely

from wfjax.chips.layout import (
    INFRARED_MAPS,
    TERRAIN_MAPS,
    Chip,
    Layout,
    infrared_maps,
    terrain_maps,
)
from wfjax.events.event import Event
from wfjax.geo.channels import INFRARED_BANDS
from wfjax.geo.grid import LONLAT, Grid
from wfjax.geo.shapes import moved, projected
from wfjax.settings.forest import DriverSettings
from wfjax.sources import predictors
from wfjax.sources.base import RasterSource
from wfjax.sources.landsat import LandsatReader, Scenes, as_rgb, chip_grid, scene_period


@dataclasses.dataclass(frozen=True)
class ChipReader:
    source: RasterSource
    settings: DriverSettings

    @property
    def landsat(self) -> LandsatReader:
        return LandsatReader(self.source, self.settings)

    @property
    def layout(self) -> Layout:
        settings = self.settings
        maps = TERRAIN_MAPS * settings.terrain + INFRARED_MAPS * settings.infrared
        return Layout(maps, (*settings.site_layers, *predictors.Climate.names(settings)))

    def grid(self, event: Event) -> Grid:
        return chip_grid(event.longitude, event.latitude, self.settings.image_size)

    def climate(self, events: Sequence[Event]) -> predictors.Climate:
        names = ("longitude", "latitude", "year")
        columns = (np.array([getattr(event, name) for event in events]) for name in names)
        return predictors.Climate(self.source, self.settings, *columns)

    def choose(self, grid: Grid, loss_year: int) -> Scenes | None:
        """Fetches all that `read` needs. None if no scene shows the chip."""
        if scenes := self.landsat.choose(grid, scene_period(loss_year)):
            self.source.fetch(predictors.static_images(self.source, self.settings), grid)
        return scenes

    def read(
        self, scenes: Scenes, region: shapely.Geometry | None, climate: Mapping[str, float]
    ) -> Chip:
        """`region` is in longitude and latitude."""
        grid, (composite, images) = scenes.grid, self.landsat.read(scenes)
        maps: dict[str, np.ndarray] = {}
        if self.settings.infrared:
            maps |= infrared_maps(*(composite[band] for band in (*INFRARED_BANDS, "red")))
        if self.settings.terrain:
            maps |= terrain_maps(*predictors.terrain(self.source, grid))
        values = {**climate, **predictors.site_values(self.source, self.settings.site_layers, grid)}
        return Chip(as_rgb(composite), images, region and in_pixels(region, grid), maps, values)


def in_pixels(shape: shapely.Geometry, grid: Grid) -> shapely.Geometry:
    return moved(projected(shape, LONLAT, grid.crs), ~grid.transform)
