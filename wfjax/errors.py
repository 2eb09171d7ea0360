"""Errors that users are meant to read."""

import difflib
from collections.abc import Iterable, Mapping


class UserError(Exception):
    """A problem that the user can fix. The message names the cause and the remedy."""

    exit_code = 1


class ArrayError(UserError, ValueError):
    """Arrays that a loaded model cannot take."""


class NewerFormatError(UserError):
    """Stored by a later release. Unlike a damaged file, it must never be replaced."""


class DivergedError(UserError):
    """Training left the finite numbers. In a sweep, that is a result like any other."""


class StoppedError(UserError):
    """A signal ended the work early, and nothing was lost."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.exit_code = 128 + signal_number


def suggest(name: str, choices: Iterable[str]) -> str:
    """Returns a sentence that offers the nearest choice, or else all of them."""
    choices = sorted(choices)
    nearest = difflib.get_close_matches(name, choices, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(choices)}."


def choose[T](registry: Mapping[str, T], name: str, what: str) -> T:
    """Looks up a name that the user typed."""
    if name not in registry:
        raise UserError(f"Unknown {what} {name!r}. {suggest(name, registry)}")
    return registry[name]


def require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)


def require_between(name: str, value: float, low: float, high: float) -> None:
    require(low <= value <= high, f"{name} is {value}; set it between {low:g} and {high:g}.")
