"""Train over a grid of settings and repeated seeds, and write one table of results."""

import argparse
import functools
import re

from wfjax import files
from wfjax.commands import flags
from wfjax.errors import DivergedError, require
from wfjax.experiment import sweep, sweep_table
from wfjax.experiment.config import ConfigFile
from wfjax.experiment.run_folder import RunFolder
from wfjax.progress import say

EXAMPLE = "wfjax sweep --config=daily_unet:demo --vary task.fire_weight 1 3 10 --seeds=2"


def add_flags(parser: argparse.ArgumentParser) -> None:
    flags.add_config(parser)
    flags.add_data(parser)
    parser.add_argument("--workdir", metavar="DIR", help="default: runs/CONFIG_sweep")
    parser.add_argument(
        "--vary",
        nargs="+",
        action="append",
        default=[],
        metavar=("KEY", "VALUE"),
        help="replaces the config's grid; may be repeated",
    )
    parser.add_argument("--seeds", type=int, metavar="N", help="runs of each setting")
    parser.add_argument(
        "--share", default="0/1", metavar="I/N", help="run only trials I, I + N, I + 2N, ..."
    )
    flags.add_hosts(parser)


def run(args: argparse.Namespace) -> None:
    share = re.fullmatch(r"(\d+)/(\d+)", args.share)
    first, stride = map(int, share.groups()) if share else (0, 0)
    require(first < stride, f"--share is {args.share}; give I/N with I less than N, as in 0/4.")
    varied = {key: values for key, *values in args.vary}
    candidates = sweep.candidates(args.config, args.overrides, varied, args.seeds)
    trials = sweep.distinct_trials(candidates)
    workdir = RunFolder.at(args.workdir or f"runs/{ConfigFile.find(args.config).name}_sweep").path
    flags.start_hosts(args)

    import jax

    from wfjax.experiment.training import train
    from wfjax.training import hosts

    def write_table() -> None:
        rows = sweep_table.tabulate(candidates, workdir)
        files.write_whole(workdir / "results.csv", sweep_table.as_csv(rows))
        files.write_whole(workdir / "results.md", sweep_table.as_markdown(rows).encode())

    for index, trial in list(enumerate(trials))[first::stride]:
        say(f"Trial {index} (of {len(trials)}): {trial.name}")
        folder, spec = RunFolder(workdir / trial.name), flags.with_data_flags(trial.spec, args)
        marker = folder.path / sweep_table.DIVERGED_NAME
        try:
            if not marker.exists():
                train(spec, folder, args.data_dir, args.command_line, rescore=False)
        except DivergedError as error:
            say(message := str(error))
            hosts.on_leader(functools.partial(files.write_whole, marker, message.encode()))
        # Each trial compiles steps of its own, which would otherwise pile up.
        jax.clear_caches()
    hosts.on_leader(write_table)
    say(f"\n{(workdir / 'results.md').read_text()}\nTable: {workdir / 'results.csv'}")
