"""What both kinds of prediction make of their flags."""

import argparse
import dataclasses
import re

from wfjax.errors import require
from wfjax.experiment.config import overridden
from wfjax.settings.forest import DriverSettings
from wfjax.settings.wildfire import WildfireSettings
from wfjax.sources import open_source
from wfjax.sources.base import RasterSource


def range_ends(text: str) -> list[str]:
    """Both ends of FIRST..LAST, or the one value."""
    return re.split(r"\.\.|:", text, maxsplit=1)


def refuse(args: argparse.Namespace, names: tuple[str, ...], what: str) -> None:
    for name in names:
        value = getattr(args, name)
        require(
            value is None or value is False, f"--{name} does not apply to {what}. Leave it out."
        )


def source_for(
    settings: WildfireSettings | DriverSettings, args: argparse.Namespace
) -> RasterSource:
    assets = overridden({"data": {"assets": settings.assets}}, args.overrides)["data"]["assets"]
    options = dataclasses.replace(settings, assets=assets).source_options
    return open_source(args.source, data_dir=args.data_dir, **options)
