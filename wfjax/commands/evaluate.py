"""Score a run's best checkpoint again, on its own dataset or on another."""

import argparse
import dataclasses

from wfjax.commands import flags, results
from wfjax.errors import require
from wfjax.experiment.config import resolve
from wfjax.experiment.run_folder import RunFolder
from wfjax.progress import say
from wfjax.settings.forest import BaselineSettings

EXAMPLE = (
    "wfjax evaluate --workdir=runs/daily_unet --source=my_rasters --config.data.start=2021-01-01"
)

_FREE_PREFIXES = (
    "data.",
    "train.batch_size",
    "train.micro_batches",
    "train.precision",
    "task.map_megapixels",
)


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workdir", required=True, metavar="DIR", help="the run's folder")
    flags.add_data(parser)
    flags.add_hosts(parser)


def run(args: argparse.Namespace) -> None:
    folder = RunFolder.at(args.workdir)
    record = folder.read_record()
    own = record["dataset"]
    spec = resolve(record["config"], args.overrides)
    require(
        not isinstance(spec.model, BaselineSettings),
        "The baselines keep no model to score again. Use `wfjax train`.",
    )
    for key in args.overrides:
        require(key.startswith(_FREE_PREFIXES), f"{key} is fixed by training. Leave it out.")

    flags.start_hosts(args)

    from wfjax.datasets.stored import Dataset
    from wfjax.experiment import data

    if any(key.startswith("data.") for key in args.overrides):
        source = spec.source if not Dataset.at(spec.source or ".") else ""
    else:
        source = own["path"] if not args.data_dir and Dataset.at(own["path"]) else ""
    events = args.events or (spec.events if source == spec.source and not args.source else "")
    spec = dataclasses.replace(spec, source=args.source or source, events=events).check()
    dataset = data.locate(spec, args.data_dir, args.command_line, own["name"]).built_together()
    dataset.check_comparable(own["metadata"])

    from wfjax.experiment.run import Run

    outputs = folder.outputs("" if dataset.name == own["name"] else dataset.path.parent.name)
    scores = Run(spec, dataset, folder, own["metadata"]).conclude(args.data_dir, outputs)
    say(results.describe(scores, folder.written(outputs)))
