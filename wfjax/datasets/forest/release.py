"""The TFDS builder for the ForestNet release, and for users' sets in its layout."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from wfjax.chips import release as release_files
from wfjax.chips.event_files import open_release
from wfjax.chips.layout import Chip, require_regions
from wfjax.datasets.builder import Estimate, Recipe
from wfjax.datasets.forest.drivers import RADIUS_FLAG, DriverBuilder
from wfjax.errors import require
from wfjax.events.event import Event
from wfjax.events.release import REGION_FILE, RELEASE_URL
from wfjax.settings.fields import unpack
from wfjax.settings.forest import DriverSettings
from wfjax.sources.base import FetchCost


class Forestnet(DriverBuilder):
    DESCRIPTION = (
        "Landsat 8 images of forest loss, labelled with its driver. The authors' release is CC BY "
        "4.0, with labels by Austin et al. (2019)."
    )
    _image_scale = release_files.IMAGE_SCALE
    SOURCE_EXAMPLES = (RELEASE_URL, "FOLDER_OR_ZIP", "ee:CLOUD_PROJECT --events=FILE", "demo")

    def __init__(
        self,
        *,
        source: str = "",
        settings: Mapping[str, Any] | None = None,
        config: Any = None,
        data_dir: str | None = None,
        **tfds_options: Any,
    ) -> None:
        require(source, f"Pass source=, the release's folder or zip, or {RELEASE_URL}")
        chosen = unpack(DriverSettings, settings or {}, "data")
        self._release = release = open_release(source, data_dir)
        self._set_events(release.events(), chosen, source)
        for event in self._events:
            release_files.composite_name(release, event)
        lacking = [event for event in self._events if REGION_FILE not in release.listing(event)]
        require_regions(lacking, chosen.region_radius_m, RADIUS_FLAG)
        self._shape = release_files.image_shape(release, self._events[0])
        self._layout = release_files.layout_of(release, self._events)
        recipe = Recipe.identified("events", chosen, "files", release.identity)
        super().__init__(config=recipe, data_dir=data_dir, **tfds_options)

    def estimate(self) -> Estimate:
        return Estimate(FetchCost(), len(self._events), self._example_bytes)

    def _chip_jobs(self) -> tuple[Callable[[Any], Chip], list[tuple[Event, Any]]]:
        chip_of = functools.partial(release_files.read_chip, self._release, self._shape)
        return chip_of, [(event, event) for event in self._events]
