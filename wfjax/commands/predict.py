"""Map the chance of fire, or classify the drivers of forest loss, with a trained model."""

import argparse
import dataclasses
import functools
import re
from typing import TYPE_CHECKING

from wfjax import files, process
from wfjax.errors import UserError, require, require_between
from wfjax.experiment.config import overridden
from wfjax.geo.period import Period, parse_date
from wfjax.geo.region import Box
from wfjax.progress import say, table
from wfjax.settings.forest import MAX_RADIUS_M
from wfjax.sources import is_raster_source, open_source
from wfjax.sources.base import RasterSource

if TYPE_CHECKING:
    from wfjax.inference.driver_model import DriverModel
    from wfjax.inference.fire_model import FireModel

EXAMPLE = "wfjax predict --workdir=runs/daily_unet --source=ee:PROJECT --date=latest --out=fire.tif"

_FIRE_FLAGS = ("date", "window", "uncalibrated")
_DRIVER_FLAGS = ("regions", "year", "radius_m", "pixels", "all_forest", "min_area_ha")
_RANGE = re.compile(r"\.\.|:")
_GENERATED = "This comes from generated data. It says nothing about the real world."


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--workdir", required=True, metavar="DIR", help="a run's folder, or its model/")
    add("--source", required=True, help="ee:CLOUD_PROJECT, a folder, or demo")
    add("--out", required=True, metavar="FILE", help="fire: .tif; drivers: .gpkg, .geojson, .csv")
    add("--bbox", metavar="W,S,E,N", help="degrees; for drivers, where to find patches of loss")
    add("--data_dir", metavar="DIR", help="where Earth Engine's pixels are cached")
    add = parser.add_argument_group("fire").add_argument
    add("--date", help="YYYY-MM-DD, FIRST..LAST or latest")
    add("--window", type=int, metavar="PIXELS", help="a smaller one takes less memory")
    add("--uncalibrated", action="store_true", help="keep the network's own probabilities")
    add = parser.add_argument_group("drivers").add_argument
    add("--regions", metavar="FILE", help="polygons or points: CSV, or any vector format")
    add("--year", help="of the loss, if the file has none; FIRST..LAST with --bbox")
    add("--radius_m", type=float, metavar="M", help="of a disc around each point")
    add("--pixels", metavar="FILE", help="also write each 15 m pixel's driver, as a .tif")
    add("--all_forest", action="store_true", help="take patches outside primary forest too")
    add("--min_area_ha", type=float, metavar="HA", help="leave out smaller patches")


def run(args: argparse.Namespace) -> None:
    require(
        all(key.startswith("data.assets.") for key in args.overrides),
        "A trained model's settings are fixed. Only --config.data.assets... can change.",
    )
    box = None if args.bbox is None else Box.parse(args.bbox, "--bbox")

    from wfjax.inference.driver_model import DriverModel
    from wfjax.inference.fire_model import FireModel
    from wfjax.inference.loading import load
    from wfjax.training.compilation import cache_compilations

    cache_compilations()
    model = load(args.workdir)
    with process.unwinding_on_sigterm():
        if isinstance(model, FireModel):
            _refuse(args, _DRIVER_FLAGS, "a wildfire model")
            _map_fire(model, args, box)
        elif isinstance(model, DriverModel):
            _refuse(args, _FIRE_FLAGS, "a driver model")
            _classify_drivers(model, args, box)
        else:
            raise UserError(f"{args.workdir} holds a land cover model. Use it through wfjax.load.")


def _refuse(args: argparse.Namespace, names: tuple[str, ...], what: str) -> None:
    for name in names:
        value = getattr(args, name)
        require(
            value is None or value is False, f"--{name} does not apply to {what}. Leave it out."
        )


def _open_source(model: "FireModel | DriverModel", args: argparse.Namespace) -> RasterSource:
    settings = getattr(model, "settings", model.saved.spec.data)
    assets = overridden({"data": {"assets": settings.assets}}, args.overrides)["data"]["assets"]
    options = dataclasses.replace(settings, assets=assets).source_options
    return open_source(args.source, data_dir=args.data_dir, **options)


def _map_fire(model: "FireModel", args: argparse.Namespace, box: Box | None) -> None:
    from wfjax.maps.fire_map import MapFiles, write_map
    from wfjax.maps.fire_mapper import FireMapper

    out = MapFiles.named(files.absolute(args.out))
    mapper = FireMapper.over(model, _open_source(model, args), box.as_grid() if box else None)
    if args.date is None:
        raise UserError(f"Give --date. The latest that works is {mapper.latest_date()}.")
    dates = [
        mapper.latest_date() if text == "latest" else parse_date(text, "--date")
        for text in _RANGE.split(args.date, maxsplit=1)
    ]
    require(period := Period(dates[0], dates[-1]), f"--date runs backwards, from {period}.")
    write_map(mapper, period, out, args.window, calibrated=not args.uncalibrated)
    if not args.uncalibrated and model.calibration.fitted_on != "maps":
        say(f"This model is calibrated on {model.calibration.fitted_on}; see docs/prediction.md.")
    if model.generated or mapper.source.generated:
        say(_GENERATED)
    say(f"Map: {out.geotiff}\nPreview: {out.preview}\nHighest risk: {out.top_areas}")


def _classify_drivers(model: "DriverModel", args: argparse.Namespace, box: Box | None) -> None:
    from wfjax.chips import event_files
    from wfjax.chips.layout import require_regions
    from wfjax.events.event import Needs
    from wfjax.maps import geotiff, region_views
    from wfjax.maps.driver_map import DriverFiles, write_drivers
    from wfjax.maps.loss_patches import loss_patches

    out = DriverFiles(files.absolute(args.out), args.pixels and files.absolute(args.pixels))
    require(
        not args.regions or files.absolute(args.regions) not in out.paths,
        "--out would overwrite --regions. Give another name.",
    )
    years, settings = _years(args.year), model.saved.spec.data
    radius_m = settings.region_radius_m if args.radius_m is None else args.radius_m
    require_between("--radius_m", radius_m, 0, MAX_RADIUS_M)
    if not box:
        _refuse(args, ("all_forest", "min_area_ha"), "regions that are given")
        require(len(years) <= 1, "Give one --year, or a column of years.")
    needs = Needs(labels=False, default_year=min(years, default=0))

    if is_raster_source(args.source):
        source = _open_source(model, args)
        if box:
            require(years and not args.regions, "With --bbox, give --year and no --regions.")
            events = loss_patches(source, box, years, not args.all_forest, args.min_area_ha or 0)
        else:
            require(args.regions or source.generated, "Give --regions=FILE, or --bbox and --year.")
            events = event_files.load_events(
                args.regions, source, settings.seed, args.data_dir, needs
            ).events
        tags = geotiff.provenance(model, source.kind, source.generated)
        look = functools.partial(region_views.from_source, model, source)
    else:
        _refuse(args, ("regions", "bbox"), "a source with no layers.toml")
        release = event_files.open_release(args.source, args.data_dir, any_table=True)
        require(
            out.regions.parent != files.absolute(release.describe(release.root)),
            f"--out could overwrite the tables in {args.source}. Use another folder.",
        )
        events = event_files.placed_events(release, needs)
        tags = geotiff.provenance(model, "files", source_is_generated=False)
        look = functools.partial(region_views.from_release, model, release)
    require(events, f"{args.regions or args.source} has no regions.")
    require_regions([event for event in events if not event.region], radius_m, "--radius_m")

    rows = write_drivers(model, events, look(events, radius_m), radius_m, tags, out)
    say(table([list(map(str, row)) for row in rows]))
    if tags["generated"] == "true":
        say(_GENERATED)
    for name, path in zip(("Regions", "Summary", "Pixels"), out.paths, strict=False):
        say(f"{name}: {path}")


def _years(text: str | None) -> range:
    if text is None:
        return range(0)
    ends = _RANGE.split(text, maxsplit=1)
    require(
        all(re.fullmatch(r"(19|20)\d\d", end) for end in ends) and ends[0] <= ends[-1],
        f"--year is {text}; give a year such as 2018, or 2015..2018.",
    )
    return range(int(ends[0]), int(ends[-1]) + 1)
