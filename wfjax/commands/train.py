"""Build the dataset if it is missing, train or resume, and score the best checkpoint."""

import argparse

from wfjax import files
from wfjax.commands import flags, results
from wfjax.errors import require
from wfjax.experiment.config import ConfigFile, pretraining_spec
from wfjax.experiment.run_folder import RunFolder
from wfjax.progress import say
from wfjax.settings.spec import Spec

EXAMPLE = "wfjax train --config=seq_unet:demo --config.train.steps=500"


def add_flags(parser: argparse.ArgumentParser) -> None:
    flags.add_config(parser)
    flags.add_data(parser)
    parser.add_argument("--workdir", metavar="DIR", help="the run's folder (default: runs/CONFIG)")


def run(args: argparse.Namespace) -> None:
    folder = RunFolder.at(args.workdir or f"runs/{ConfigFile.find(args.config).name}")
    _train(flags.load_spec(args), folder, args)


def _train(spec: Spec, folder: RunFolder, args: argparse.Namespace) -> None:
    folder.check_resumable(spec)

    from wfjax.experiment import data

    located = data.locate(spec, args.data_dir, args.command_line, folder.started_dataset())
    folder.check_resumable(spec, located.dataset.name)

    from wfjax.experiment.initial_weights import check_available
    from wfjax.experiment.run import open_run

    if not folder.started_dataset():
        check_available(spec.model)
        if spec.pretraining:
            say(f"Pre-training with {spec.pretraining}")
            _train(pretraining_spec(spec), folder.pretraining, args)
    dataset = located.built()
    require(
        dataset.size("train"), f"{dataset.name} has no training split. Use `wfjax evaluate` on it."
    )
    with folder.locked():
        # A build can take hours, in which another run may have taken the folder.
        folder.check_resumable(spec, dataset.name)
        experiment = open_run(spec, dataset, folder)
        experiment.train()
        scores = experiment.score()
        files.write_json(folder.results, scores)
    say(f"{results.describe(scores)}\nResults: {folder.results}")
