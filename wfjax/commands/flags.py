"""Flags that several commands share."""

import argparse
import dataclasses

from wfjax.experiment.config import ConfigFile, resolve
from wfjax.settings.spec import Spec

OVERRIDE_PREFIX = "--config."


def add_config(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    parser.add_argument(
        "--config",
        required=default is None,
        default=default,
        metavar="FILE[:VARIANT]",
        help="a config file or a bundled config's name; change any field with --config.KEY=VALUE",
    )


def add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--source",
        help="ee:CLOUD_PROJECT, a folder (with a layers.toml, a published release or a built "
        "dataset), or demo",
    )


def add_data(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument(
        "--events",
        metavar="FILE",
        help="labelled forest loss (CSV, GeoJSON, GeoPackage, shapefile or the ForestNet release) "
        "whose imagery comes from the source",
    )
    parser.add_argument(
        "--data_dir",
        metavar="DIR",
        help="where datasets are kept (default: $TFDS_DATA_DIR, or ~/tensorflow_datasets)",
    )


def load_spec(args: argparse.Namespace) -> Spec:
    spec = resolve(ConfigFile.find(args.config).load(), args.overrides)
    events = getattr(args, "events", None) or spec.events
    return dataclasses.replace(spec, source=args.source or spec.source, events=events).check()
