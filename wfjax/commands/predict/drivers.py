"""`predict` with a driver model."""

import argparse
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from wfjax import files
from wfjax.chips import event_files
from wfjax.chips.layout import require_regions
from wfjax.commands.predict.arguments import range_ends, refuse, source_for
from wfjax.commands.results import GENERATED
from wfjax.errors import require, require_between
from wfjax.events.event import Event, Needs
from wfjax.geo.region import Box
from wfjax.inference.driver_model import DriverModel
from wfjax.maps import geotiff, region_views
from wfjax.maps.driver_map import DriverFiles, write_drivers
from wfjax.maps.loss_patches import loss_patches
from wfjax.maps.region_views import Unseen, View
from wfjax.progress import say, table
from wfjax.settings.forest import MAX_RADIUS_M
from wfjax.sources import is_raster_source


class _Regions(NamedTuple):
    """What to classify, how to see it given a radius, and the output's provenance."""

    events: list[Event]
    look: Callable[[Sequence[Event], float], Iterator[View | Unseen]]
    tags: dict[str, str]


def classify_drivers(model: DriverModel, args: argparse.Namespace, box: Box | None) -> None:
    out = DriverFiles(files.absolute(args.out), args.pixels and files.absolute(args.pixels))
    require(
        not args.regions or files.absolute(args.regions) not in out.paths,
        "--out would overwrite --regions. Give another name.",
    )
    radius_m = model.saved.spec.data.region_radius_m if args.radius_m is None else args.radius_m
    require_between("--radius_m", radius_m, 0, MAX_RADIUS_M)
    if not box:
        refuse(args, ("all_forest", "min_area_ha"), "regions that are given")
    events, look, tags = (
        _over_rasters(model, args, box)
        if is_raster_source(args.source)
        else _in_release(model, args, out)
    )
    require(events, f"{args.regions or args.source} has no regions.")
    require_regions([event for event in events if not event.region], radius_m, "--radius_m")

    rows = write_drivers(model, events, look(events, radius_m), radius_m, tags, out)
    say(table([list(map(str, row)) for row in rows]))
    if tags["generated"] == "true":
        say(GENERATED)
    for name, path in zip(("Regions", "Summary", "Pixels"), out.paths, strict=False):
        say(f"{name}: {path}")


def _over_rasters(model: DriverModel, args: argparse.Namespace, box: Box | None) -> _Regions:
    settings = model.saved.spec.data
    source = source_for(settings, args)
    if box:
        require(args.year and not args.regions, "With --bbox, give --year and no --regions.")
        events = loss_patches(
            source, box, _years(args.year), not args.all_forest, args.min_area_ha or 0
        )
    else:
        require(args.regions or source.generated, "Give --regions=FILE, or --bbox and --year.")
        events = event_files.load_events(
            args.regions, source, settings.seed, args.data_dir, _needs(args.year)
        ).events
    return _Regions(
        events,
        functools.partial(region_views.from_source, model, source),
        geotiff.provenance(model, source.kind, source.generated),
    )


def _in_release(model: DriverModel, args: argparse.Namespace, out: DriverFiles) -> _Regions:
    refuse(args, ("regions", "bbox"), "a source with no layers.toml")
    release = event_files.open_release(args.source, args.data_dir, any_table=True)
    require(
        out.regions.parent != files.absolute(release.describe(release.root)),
        f"--out could overwrite the tables in {args.source}. Use another folder.",
    )
    return _Regions(
        event_files.placed_events(release, _needs(args.year)),
        functools.partial(region_views.from_release, model, release),
        geotiff.provenance(model, "files", source_is_generated=False),
    )


def _needs(year: str | None) -> Needs:
    years = [0] if year is None else _years(year)
    require(len(years) == 1, "Give one --year, or a column of years.")
    return Needs(labels=False, default_year=years[0])


def _years(text: str) -> range:
    ends = range_ends(text)
    require(
        all(re.fullmatch(r"(19|20)\d\d", end) for end in ends) and ends[0] <= ends[-1],
        f"--year is {text}; give a year such as 2018, or 2015..2018.",
    )
    return range(int(ends[0]), int(ends[-1]) + 1)
