"""Build a config's TFDS dataset, and nothing else."""

import argparse

from wfjax.commands import flags
from wfjax.progress import say

EXAMPLE = "wfjax build --config=daily_unet --source=my_rasters --config.data.tile_size=64"


def add_flags(parser: argparse.ArgumentParser) -> None:
    flags.add_config(parser)
    flags.add_data(parser)


def run(args: argparse.Namespace) -> None:
    spec = flags.load_spec(args)

    from wfjax.experiment import data

    dataset = data.locate(spec, args.data_dir, args.command_line).built()
    data_dir = str(dataset.path.parents[2])
    say(f"Dataset: {dataset.path}\nLoad it with tfds.load({dataset.name!r}, data_dir={data_dir!r})")
