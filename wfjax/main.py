"""From Earth Engine to trained models to maps, in JAX. With no command, wfjax trains."""

import argparse
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from wfjax import process
from wfjax.commands import build, doctor, evaluate, predict, sweep, train
from wfjax.commands.flags import OVERRIDE_PREFIX
from wfjax.errors import UserError, choose, require
from wfjax.version import __version__

COMMANDS = {
    "train": train,
    "build": build,
    "evaluate": evaluate,
    "predict": predict,
    "sweep": sweep,
    "doctor": doctor,
}


def main(argv: Sequence[str] | None = None) -> int:
    process.set_up_libraries()
    try:
        args = parse(list(sys.argv[1:] if argv is None else argv))
        COMMANDS[args.command].run(args)
    except UserError as error:
        print(f"wfjax: {error}", file=sys.stderr)
        return error.exit_code
    except OSError as error:
        print(
            f"wfjax: {error}. Check the path, its permissions and the free space.", file=sys.stderr
        )
        return 1
    except KeyboardInterrupt:
        print("wfjax: Interrupted.", file=sys.stderr)
        return 128 + signal.SIGINT
    return 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="wfjax", description=__doc__, epilog=f"example: {train.EXAMPLE}")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(
            name,
            help=command.__doc__,
            description=command.__doc__,
            epilog=f"example:\n  {command.EXAMPLE}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.add_flags(subparser)

    if argv and not argv[0].startswith("-"):
        choose(COMMANDS, argv[0], "command")
    elif not argv or argv[0] not in ("-h", "--help", "--version"):
        argv = ["train", *argv]
    others, overrides = _split_overrides(argv)
    return parser.parse_args(others, argparse.Namespace(overrides=overrides, command_line=argv))


def _split_overrides(argv: list[str]) -> tuple[list[str], dict[str, str]]:
    """Takes out `--config.KEY=VALUE` and `--config.KEY VALUE`."""
    others, overrides, arguments = [], {}, iter(argv)
    for argument in arguments:
        if not argument.startswith(OVERRIDE_PREFIX):
            # argparse would take the western longitude's minus sign for the start of a flag.
            others.append(f"--bbox={next(arguments, '')}" if argument == "--bbox" else argument)
            continue
        key, equals, value = argument.removeprefix(OVERRIDE_PREFIX).partition("=")
        overrides[key] = value if equals else next(arguments, "--")
        require(equals or not overrides[key].startswith("--"), f"Give a value: {argument}=VALUE.")
    return others, overrides


def program() -> int:
    """For the console script and `python -m`, which have the process to themselves."""
    process.restart_with_huge_pages()
    return main()


if __name__ == "__main__":
    sys.exit(program())
