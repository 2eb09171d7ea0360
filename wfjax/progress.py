"""What users see while they wait: bars on a terminal, occasional lines in a log file."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import tqdm

_LOG_INTERVAL_S = 30


_silent = False


def fall_silent() -> None:
    """For all hosts of a job but the first. Errors are still printed."""
    global _silent
    _silent = True


def say(message: str) -> None:
    if _silent:
        return
    tqdm.tqdm.write(message)
    sys.stdout.flush()


def table(rows: Sequence[Sequence[str]]) -> str:
    """Aligns text in columns: the first to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)])
        for row in rows
    )


class _Lines:
    """A stream that turns each redraw of a bar into a line."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)

    def flush(self) -> None:
        pass


def progress(
    items: Iterable[Any] | None, label: str, unit: str, **options: Any
) -> "tqdm.tqdm[Any]":
    """Returns a tqdm bar that suits where stderr goes."""
    if _silent:
        options |= {"disable": True}
    elif sys.stderr.isatty():
        options |= {"dynamic_ncols": True}
    else:
        options |= {
            "file": _Lines(),
            "ncols": 0,
            "position": 0,
            "delay": _LOG_INTERVAL_S,
            "mininterval": _LOG_INTERVAL_S,
            "maxinterval": 10 * _LOG_INTERVAL_S,
        }
    return tqdm.tqdm(items, desc=label, unit=f" {unit}", leave=False, **options)
