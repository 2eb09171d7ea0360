"""Build a config's TFDS dataset, and nothing else."""

import argparse
import shlex
from typing import TYPE_CHECKING

from etils import epath

from wfjax.commands import flags
from wfjax.files import free_bytes, is_remote, size_text
from wfjax.progress import say

if TYPE_CHECKING:
    from wfjax.datasets.builder import Builder

EXAMPLE = "wfjax build --config=seq_unet --source=ee:my-project --dry_run"


def add_flags(parser: argparse.ArgumentParser) -> None:
    flags.add_config(parser)
    flags.add_data(parser)
    parser.add_argument(
        "--dry_run", action="store_true", help="print what it would take, and fetch no pixels"
    )
    parser.add_argument(
        "--beam",
        nargs="?",
        const="",
        type=shlex.split,
        metavar="FLAGS",
        help="cut tiles with Apache Beam, as in --beam='--runner=DataflowRunner ...'",
    )


def run(args: argparse.Namespace) -> None:
    spec = flags.load_spec(args)

    from wfjax.experiment import data

    located = data.locate(spec, args.data_dir, args.command_line)
    if args.dry_run and located.builder and not located.builder.is_prepared():
        say(f"To build {located.dataset.name}:\n{_needs(located.builder)}")
        return
    dataset = located.built(args.beam)
    data_dir = str(dataset.path.parents[2])
    say(f"Built: {dataset.path}\nLoad it with tfds.load({dataset.name!r}, data_dir={data_dir!r})")


def _needs(builder: "Builder") -> str:
    estimate = builder.estimate()
    fetch = estimate.fetch
    lines = [
        f"requests: {fetch.requests:,}",
        f"download: {size_text(fetch.download_bytes)} before compression",
    ]
    if fetch.folder:
        lines.append(f"cache:    about {size_text(fetch.disk_bytes)} more, {_room(fetch.folder)}")
    dataset_size = size_text(estimate.examples * estimate.example_bytes)
    lines += [
        f"examples: roughly {estimate.examples:,} of {size_text(estimate.example_bytes)}",
        f"dataset:  roughly {dataset_size}, {_room(epath.Path(builder.data_dir_root))}",
    ]
    return "\n".join(f"  {line}" for line in lines)


def _room(folder: epath.Path) -> str:
    return f"in {folder}" + (
        "" if is_remote(folder) else f" ({size_text(free_bytes(folder))} free)"
    )
