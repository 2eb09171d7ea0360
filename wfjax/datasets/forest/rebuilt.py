"""The TFDS builder for driver events whose imagery and predictors come from a source."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from wfjax.datasets.builder import Estimate, Recipe, require_room_to_fetch
from wfjax.datasets.forest.drivers import (
    INFRARED_MAPS,
    TERRAIN_MAPS,
    Chip,
    DriverBuilder,
    Layout,
    infrared_maps,
    require_regions,
    terrain_maps,
)
from wfjax.datasets.forest.event_files import load_events
from wfjax.datasets.stored import default_data_dir
from wfjax.errors import UserError
from wfjax.events import labels
from wfjax.events.event import Event
from wfjax.geo.channels import INFRARED_BANDS
from wfjax.geo.grid import LONLAT, Grid
from wfjax.geo.shapes import moved, projected
from wfjax.progress import progress
from wfjax.settings.fields import unpack
from wfjax.settings.forest import DriverSettings
from wfjax.sources import EARTH_ENGINE_PREFIX, open_source, predictors
from wfjax.sources.landsat import (
    LandsatReader,
    Scenes,
    as_rgb,
    chip_grid,
    image_scale,
    scene_period,
)
from wfjax.threads import map_ahead


class ForestLossDrivers(DriverBuilder):
    DESCRIPTION = "Landsat 8 images and predictors around labelled losses of forest."
    SOURCE_EXAMPLES = ("ee:CLOUD_PROJECT --events=FILE", "demo")

    def __init__(
        self,
        *,
        source: str = EARTH_ENGINE_PREFIX,
        events: str = "",
        settings: Mapping[str, Any] | None = None,
        config: Any = None,
        data_dir: str | None = None,
        **tfds_options: Any,
    ) -> None:
        self._settings = chosen = unpack(DriverSettings, settings or {}, "data")
        self._source = open_source(
            source, data_dir=str(data_dir or default_data_dir()), **chosen.source_options
        )
        self._landsat, self._image_scale = LandsatReader(self._source, chosen), image_scale(chosen)
        loaded = load_events(events, self._source, chosen.seed, data_dir)
        drops = chosen.drop_changed_before_2012 and not loaded.vetted
        changed = {
            event.origin: None
            for event in loaded.events
            if drops and labels.may_have_changed(event)
        }
        self._left_out = {"from before 2012, in classes that change": list(changed)}
        self._set_events(
            [event for event in loaded.events if event.origin not in changed], chosen, events
        )
        require_regions(self._events, lambda event: event.region, chosen)

        values = (*chosen.site_layers, *predictors.Climate.names(chosen))
        maps = TERRAIN_MAPS * chosen.terrain + INFRARED_MAPS
        self._layout = Layout((chosen.image_size,) * 2, maps, values, chosen.region_radius_m)
        identity = [self._source.identity(chosen.layers), loaded.identity]
        recipe = Recipe.identified(
            "events", chosen, self._source.kind, identity, self._source.generated
        )
        super().__init__(config=recipe, data_dir=data_dir, **tfds_options)

    def estimate(self) -> Estimate:
        last, count, climate = self._events[-1], len(self._events), self._climate(self._events)
        static = predictors.static_images(self._source, self._settings)
        per_event = self._landsat.guess_cost(
            self._grid(last), scene_period(last.year)
        ) + self._source.fetch_cost(static, self._grid(last))
        cost = per_event * count + self._source.fetch_cost(climate.images(), climate.area)
        return Estimate(cost, count, self._example_bytes)

    def _provenance(self) -> dict[str, Any]:
        layers = {
            name: dataclasses.asdict(self._source.info(name)) for name in self._settings.layers
        }
        return super()._provenance() | {"layers": layers, "left_out": self._left_out}

    def _grid(self, event: Event) -> Grid:
        return chip_grid(event.longitude, event.latitude, self._settings.image_size)

    def _climate(self, events: list[Event]) -> predictors.Climate:
        columns = (
            np.array([getattr(e, name) for e in events])
            for name in ("longitude", "latitude", "year")
        )
        return predictors.Climate(self._source, self._settings, *columns)

    def _chip_jobs(self) -> tuple[Callable[[Any], Chip], list[tuple[Event, Any]]]:
        require_room_to_fetch(self.estimate().fetch)
        static = predictors.static_images(self._source, self._settings)

        def choose(event: Event) -> Scenes | None:
            if scenes := self._landsat.choose(self._grid(event), scene_period(event.year)):
                self._source.fetch(static, scenes.grid)
            return scenes

        chosen = map_ahead(choose, self._events, self._source.threads)
        found = list(
            zip(
                self._events,
                progress(chosen, "Choosing scenes", "events", total=len(self._events)),
                strict=True,
            )
        )
        unseen = [event for event, scenes in found if not scenes]
        if unseen and (len(unseen) == len(found) or not self._settings.skip_events_without_scenes):
            raise _no_scene(unseen)
        self._left_out["with no usable scene"] = [event.origin for event in unseen]
        found = [(event, scenes) for event, scenes in found if scenes]
        climates = self._climate([event for event, _ in found]).values()
        jobs = [
            (event, (event, scenes, climate))
            for (event, scenes), climate in zip(found, climates, strict=True)
        ]
        return functools.partial(_chip, self._landsat, self._settings), jobs


def _no_scene(events: list[Event]) -> UserError:
    first = events[0]
    return UserError(
        f"{len(events):,} event(s) have no usable scene. The first is {first.origin}: nothing from "
        f"{scene_period(first.year)} shows all of latitude {first.latitude:.4f}, longitude "
        f"{first.longitude:.4f}. Check that the two are not swapped, or set "
        "data.skip_events_without_scenes=true."
    )


def _chip(
    landsat: LandsatReader, settings: DriverSettings, job: tuple[Event, Scenes, dict[str, float]]
) -> Chip:
    event, scenes, climate = job
    grid, (composite, images) = scenes.grid, landsat.read(scenes)
    maps = infrared_maps(*(composite[band] for band in (*INFRARED_BANDS, "red")))
    if settings.terrain:
        maps |= terrain_maps(*predictors.terrain(landsat.source, grid))
    region = event.region and moved(projected(event.region, LONLAT, grid.crs), ~grid.transform)
    values = climate | predictors.site_values(landsat.source, settings.site_layers, grid)
    return Chip(as_rgb(composite), images, region, maps, values)
