"""Events from CSV, as spreadsheets save it."""

import csv
import io
import itertools
from typing import Any

from wfjax.errors import UserError, require
from wfjax.events.event import FOR_TRAINING, MAX_EVENTS, Event, Needs, column_for

_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 50


def read_table(content: bytes, name: str, needs: Needs = FOR_TRAINING) -> list[Event]:
    try:
        text = content.decode("utf-8-sig")
        require("\0" not in text, f"{name} is not text. Save it as CSV in UTF-8.")
        separator, header_index = _find_header(text, name)
        reader = _rows(text, separator)
        headings = next(itertools.islice(reader, header_index, None))
        columns, names = needs.columns(headings, name), _distinct(headings)
        titled = {heading.strip() for heading in headings}
        events: list[Event] = []
        for cells in reader:
            origin = f"{name}, line {reader.line_num}"
            if not "".join(cells).strip() or cells == headings:
                continue
            require(
                not "".join(cells[len(columns) :]).strip(),
                f"{origin} has more cells than the header. Put quotes around any that hold "
                f"{separator!r}.",
            )
            require(len(events) < MAX_EVENTS, f"{name} has over {MAX_EVENTS:,} events. Split it.")
            fields, own = (
                dict(zip(columns, cells, strict=False)),
                dict(zip(names, cells, strict=False)),
            )
            own = {key: cell for key, cell in own.items() if cell or key in titled}
            events.append(Event.from_fields(fields, own, origin, needs))
    except UnicodeDecodeError:
        raise UserError(f"{name} is not in UTF-8. Save it as CSV in UTF-8.") from None
    except csv.Error as error:
        raise UserError(f"{name} is not valid CSV ({error}). Check its quotes.") from None
    return events


def _distinct(headings: list[str]) -> list[str]:
    """Names for the output, where a blank or repeated heading would lose its column."""
    names = [heading.strip() for heading in headings]
    return [
        name if name and name not in names[:index] else f"{name or 'column'}_{index + 1}"
        for index, name in enumerate(names)
    ]


def _rows(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _find_header(text: str, name: str) -> tuple[str, int]:
    """The separator with which an early row names both coordinates, and that row."""
    for separator in _SEPARATORS:
        for index, cells in enumerate(itertools.islice(_rows(text, separator), _MAX_TITLE_ROWS)):
            if {"latitude", "longitude"} <= set(map(column_for, cells)):
                return separator, index
    raise UserError(f"{name} needs a header row with the columns latitude and longitude.")
