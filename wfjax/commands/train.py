"""Build the dataset if it is missing, train or resume, and score the best checkpoint."""

import argparse

from wfjax import files
from wfjax.commands import flags, results
from wfjax.experiment.config import ConfigFile
from wfjax.experiment.run_folder import RunFolder
from wfjax.progress import say

EXAMPLE = "wfjax train --config=seq_unet:demo --config.train.steps=500"


def add_flags(parser: argparse.ArgumentParser) -> None:
    flags.add_config(parser)
    flags.add_data(parser)
    parser.add_argument("--workdir", metavar="DIR", help="the run's folder (default: runs/CONFIG)")


def run(args: argparse.Namespace) -> None:
    spec = flags.load_spec(args)
    folder = RunFolder.at(args.workdir or f"runs/{ConfigFile.find(args.config).name}")
    folder.check_resumable(spec)

    from wfjax.experiment import data

    located = data.locate(spec, args.data_dir, args.command_line, folder.started_dataset())
    folder.check_resumable(spec, located.dataset.name)
    dataset = located.built()

    from wfjax.experiment.run import Run

    with folder.locked():
        # A build can take hours, in which another run may have taken the folder.
        folder.check_resumable(spec, dataset.name)
        experiment = Run(spec, dataset, folder)
        experiment.train()
        scores = experiment.score()
        files.write_json(folder.results, scores)
    say(f"{results.describe(scores)}\nResults: {folder.results}")
