"""The TFDS builder for driver events whose imagery and predictors come from a source."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

from wfjax.chips.event_files import load_events
from wfjax.chips.layout import Chip, require_regions
from wfjax.chips.rebuilt import ChipReader
from wfjax.datasets.builder import Estimate, Recipe
from wfjax.datasets.forest.drivers import RADIUS_FLAG, DriverBuilder
from wfjax.errors import UserError
from wfjax.events import labels
from wfjax.events.event import Event
from wfjax.progress import progress
from wfjax.settings.fields import unpack
from wfjax.settings.forest import DriverSettings
from wfjax.sources import EARTH_ENGINE_PREFIX, open_source, predictors
from wfjax.sources.base import require_room_to_fetch
from wfjax.sources.landsat import Scenes, image_scale, scene_period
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
        self._source = open_source(source, data_dir=data_dir, **chosen.source_options)
        self._reader, self._image_scale = ChipReader(self._source, chosen), image_scale(chosen)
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
        lacking = [event for event in self._events if not event.region]
        require_regions(lacking, chosen.region_radius_m, RADIUS_FLAG)

        self._shape, self._layout = (chosen.image_size, chosen.image_size), self._reader.layout
        identity = [self._source.identity(chosen.layers), loaded.identity]
        recipe = Recipe.identified(
            "events", chosen, self._source.kind, identity, self._source.generated
        )
        super().__init__(config=recipe, data_dir=data_dir, **tfds_options)

    def estimate(self) -> Estimate:
        last, count = self._events[-1], len(self._events)
        grid, climate = self._reader.grid(last), self._reader.climate(self._events)
        per_event = self._reader.landsat.guess_cost(grid, scene_period(last.year))
        per_event += self._source.fetch_cost(
            predictors.static_images(self._source, self._settings), grid
        )
        cost = per_event * count + self._source.fetch_cost(climate.images(), climate.area)
        return Estimate(cost, count, self._example_bytes)

    def _provenance(self) -> dict[str, Any]:
        layers = {
            name: dataclasses.asdict(self._source.info(name)) for name in self._settings.layers
        }
        return super()._provenance() | {"layers": layers, "left_out": self._left_out}

    def _chip_jobs(self) -> tuple[Callable[[Any], Chip], list[tuple[Event, Any]]]:
        require_room_to_fetch(self.estimate().fetch)

        def choose(event: Event) -> Scenes | None:
            return self._reader.choose(self._reader.grid(event), event.year)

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
        climates = self._reader.climate([event for event, _ in found]).values()
        jobs = [
            (event, (event, scenes, climate))
            for (event, scenes), climate in zip(found, climates, strict=True)
        ]
        return functools.partial(_chip, self._reader), jobs


def _no_scene(events: list[Event]) -> UserError:
    first = events[0]
    return UserError(
        f"{len(events):,} event(s) have no usable scene. The first is {first.origin}: nothing from "
        f"{scene_period(first.year)} shows all of latitude {first.latitude:.4f}, longitude "
        f"{first.longitude:.4f}. Check that the two are not swapped, or set "
        "data.skip_events_without_scenes=true."
    )


def _chip(reader: ChipReader, job: tuple[Event, Scenes, dict[str, float]]) -> Chip:
    event, scenes, climate = job
    return reader.read(scenes, event.region, climate)
