"""Build the dataset if it is missing, train or resume, score the best checkpoint, and report."""

import argparse

from wfjax.commands import flags, results
from wfjax.experiment.config import ConfigFile
from wfjax.experiment.run_folder import RunFolder
from wfjax.progress import say

EXAMPLE = "wfjax train --config=seq_unet:demo --config.train.steps=500"


def add_flags(parser: argparse.ArgumentParser) -> None:
    flags.add_config(parser)
    flags.add_data(parser)
    parser.add_argument("--workdir", metavar="DIR", help="the run's folder (default: runs/CONFIG)")
    parser.add_argument("--profile", action="store_true", help="trace five steps into DIR/profile")
    flags.add_hosts(parser)


def run(args: argparse.Namespace) -> None:
    spec = flags.load_spec(args)
    folder = RunFolder.at(args.workdir or f"runs/{ConfigFile.find(args.config).name}")
    folder.check_resumable(spec)
    flags.start_hosts(args)

    from wfjax.experiment.training import train

    scores = train(spec, folder, args.data_dir, args.command_line, profile=args.profile)
    say(results.describe(scores, folder.written(folder.outputs())))
