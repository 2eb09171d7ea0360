"""Flags that several commands share."""

import argparse
import dataclasses
import os

from wfjax.experiment.config import ConfigFile, resolve
from wfjax.settings.spec import Spec

OVERRIDE_PREFIX = "--config."


def add_config(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument(
        "--config",
        required=required,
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


def add_hosts(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("several hosts (found automatically on a TPU pod)")
    for flag, variable, kind, metavar in (
        ("--coordinator", "JAX_COORDINATOR_ADDRESS", str, "HOST:PORT"),
        ("--hosts", "JAX_NUM_PROCESSES", int, "N"),
        ("--host_id", "JAX_PROCESS_ID", int, "I"),
    ):
        group.add_argument(
            flag,
            type=kind,
            metavar=metavar,
            default=os.environ.get(variable),
            help=f"or ${variable}",
        )


def start_hosts(args: argparse.Namespace) -> None:
    """Must come before anything asks JAX for its devices."""
    from wfjax.training import hosts

    hosts.start(args.coordinator, args.hosts, args.host_id)


def load_spec(args: argparse.Namespace) -> Spec:
    return with_data_flags(resolve(ConfigFile.find(args.config).load(), args.overrides), args)


def with_data_flags(spec: Spec, args: argparse.Namespace) -> Spec:
    events = getattr(args, "events", None) or spec.events
    return dataclasses.replace(spec, source=args.source or spec.source, events=events).check()
