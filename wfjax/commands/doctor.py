"""Check versions, devices, a source and a config's training step before a long job."""

import argparse
import collections
import platform

from wfjax.commands import flags
from wfjax.errors import UserError, require
from wfjax.experiment.run_folder import package_versions
from wfjax.files import size_text
from wfjax.geo.grid import LONLAT, Grid, Window
from wfjax.geo.period import Date, Period
from wfjax.geo.region import CONTIGUOUS_US, Box, metric_grid
from wfjax.progress import say
from wfjax.settings.forest import BaselineSettings
from wfjax.settings.spec import Spec
from wfjax.settings.wildfire import WildfireSettings
from wfjax.sources import open_source
from wfjax.sources.base import RasterSource
from wfjax.sources.checkup import check_layers
from wfjax.sources.landsat import chip_grid

EXAMPLE = "wfjax doctor --source=ee:my-project --config.data.assets.fire=viirs"

# Northern California and the sea beside it, so that masks show, in a season of fire.
_US_SAMPLE = Box(-124.6, 39.0, -122.0, 41.0)
_US_SAMPLE_END = Date(2020, 9, 30)
# Riau, on Sumatra.
_FOREST_SAMPLE = (101.75, 0.25)
_FOREST_SAMPLE_PERIOD = Period(Date(2016, 1, 1), Date(2016, 12, 31))
_SAMPLE_DAYS = 60
_SAMPLE_SIZE = 256


def add_flags(parser: argparse.ArgumentParser) -> None:
    flags.add_source(parser)
    flags.add_config(parser, required=False)
    flags.add_hosts(parser)


def run(args: argparse.Namespace) -> None:
    has_config = bool(args.config)
    args.config = args.config or "daily_unet"
    spec = flags.load_spec(args)
    flags.start_hosts(args)
    versions = {"python": platform.python_version()} | package_versions()
    say("Versions: " + ", ".join(f"{name} {version}" for name, version in versions.items()))

    import jax

    kind = jax.devices()[0].device_kind
    say(f"Devices: {jax.device_count()} x {kind}, on {jax.process_count()} host(s)")
    if args.source:
        _check_source(spec)
    if has_config and not isinstance(spec.model, BaselineSettings):
        _describe_step(spec)


def _describe_step(spec: Spec) -> None:
    import jax

    from wfjax.experiment.blueprint import flops_per_example, traced_step

    step = traced_step(spec)
    compiled = step.lower().compile()
    memory, rows = compiled.memory_analysis(), spec.train.batch_size / jax.device_count()
    flops = rows * flops_per_example(spec, step, on_cpu=jax.default_backend() == "cpu")
    held = memory.argument_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
    say(
        f"Training step, on each device: {size_text(held + memory.temp_size_in_bytes)} of memory, "
        f"{flops / 1e9:,.1f} GFLOP"
    )


def _check_source(spec: Spec) -> None:
    settings = spec.data
    require(
        hasattr(settings, "layers"),
        f"{spec.dataset_name} has no layers to check. Use `wfjax build --dry_run`.",
    )
    source = open_source(spec.source, **settings.source_options)
    is_wildfire = isinstance(settings, WildfireSettings)
    area, period = _sample(source, settings) if is_wildfire else _forest_sample(source)
    failures = collections.defaultdict(list)
    for finding in check_layers(source, settings.layers, area, period):
        if finding.passed:
            say(f"ok    {finding.layer}: {finding.text}")
        else:
            say(f"FAIL  {finding.layer}")
            failures[finding.text].append(finding.layer)
    if failures:
        raise UserError(
            "\n".join(f"{', '.join(layers)}: {text}" for text, layers in failures.items())
        )
    say(f"{spec.source} is ready.")


def _sample(source: RasterSource, settings: WildfireSettings) -> tuple[Grid, Period]:
    """The middle of the region, at the end of the period."""
    region = Box(*settings.region).as_grid() if settings.region else source.footprint()
    last = settings.period_within(source.period()).last
    if region == CONTIGUOUS_US:
        region, last = _US_SAMPLE.as_grid(), last if settings.end else _US_SAMPLE_END
    grid = metric_grid(region, settings.resolution_m, settings.crs)
    height, width = (min(side, _SAMPLE_SIZE) for side in grid.shape)
    middle = Window((grid.height - height) // 2, (grid.width - width) // 2, height, width)
    return grid.crop(middle), Period.ending(last, _SAMPLE_DAYS)


def _forest_sample(source: RasterSource) -> tuple[Grid, Period]:
    extent = source.extent("qa")
    longitude, latitude = map(float, extent.centre(LONLAT)) if extent else _FOREST_SAMPLE
    return chip_grid(longitude, latitude, _SAMPLE_SIZE), _FOREST_SAMPLE_PERIOD
