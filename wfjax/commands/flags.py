"""Flags that several commands share."""

import argparse
import dataclasses

from wfjax.experiment.config import ConfigFile, resolve
from wfjax.settings.spec import Spec

OVERRIDE_PREFIX = "--config."


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        required=True,
        metavar="FILE[:VARIANT]",
        help="a config file or a bundled config's name; change any field with --config.KEY=VALUE",
    )


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--source",
        help="a folder with a layers.toml, a folder of published shards, a built dataset's "
        "folder, or demo",
    )
    parser.add_argument(
        "--data_dir",
        metavar="DIR",
        help="where datasets are kept (default: $TFDS_DATA_DIR, or ~/tensorflow_datasets)",
    )


def load_spec(args: argparse.Namespace) -> Spec:
    spec = resolve(ConfigFile.find(args.config).load(), args.overrides)
    return dataclasses.replace(spec, source=args.source or spec.source)
