"""One labelled loss of forest."""

import dataclasses
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import shapely

from wfjax.errors import UserError, choose, require

MAX_EVENTS = 1_000_000

# The names that a column may go by, in lower case and without spaces or punctuation.
_COLUMNS = {
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "lng", "long"),
    "year": ("year", "lossyear"),
    "label": ("label", "driver", "class"),
    # Shapefiles cut names to ten characters.
    "merged_label": ("mergedlabel", "mergedlab"),
    "split": ("split",),
    "example_path": ("examplepath",),
}
_SPLITS = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
}


def column_for(heading: str) -> str | None:
    spelling = re.sub(r"[\W_]", "", heading.lower())
    return next((column for column, names in _COLUMNS.items() if spelling in names), None)


@dataclasses.dataclass(frozen=True)
class Needs:
    """What a file must say about its events. Those to classify need no label."""

    labels: bool = True
    default_year: int = 0

    def columns(self, headings: Sequence[str], name: str) -> list[str | None]:
        """What each heading means, if it matters."""
        ignored = () if self.labels else ("label", "merged_label", "split")
        columns = [None if each in ignored else each for each in map(column_for, headings)]
        for column in filter(None, columns):
            require(columns.count(column) == 1, f"{name} has two columns for {column}. Rename one.")
        require(
            "year" in columns or self.default_year,
            f"{name} needs a column named year" + ("." if self.labels else ", or give --year."),
        )
        require(
            not ("year" in columns and self.default_year),
            f"{name} has a column of years. Leave out --year.",
        )
        require(
            not self.labels or {"label", "merged_label"} & set(columns),
            f"{name} needs a column named label.",
        )
        return columns


FOR_TRAINING = Needs()


@dataclasses.dataclass(frozen=True)
class Event:
    """A place and a year, and perhaps a label and an outline.

    Attributes:
        origin: The file and row, for messages.
        fine_label, merged_label: As written; either may be empty.
        region: In longitude and latitude, if known.
        folder: In a release, the folder of the event's files.
        columns: The row as it was written, to pass on to a prediction's output.
    """

    origin: str
    latitude: float
    longitude: float
    year: int
    fine_label: str = ""
    merged_label: str = ""
    split: str = ""
    region: shapely.Geometry | None = None
    folder: str = ""
    columns: Mapping[str, Any] = dataclasses.field(default_factory=dict, compare=False)

    @classmethod
    def from_fields(
        cls, fields: Mapping[str | None, Any], columns: Mapping[str, Any], origin: str, needs: Needs
    ) -> Event:
        """`fields` is keyed by `column_for`'s names, and `columns` by the file's own."""
        fields = {"year": needs.default_year or None} | dict(fields)
        text = {name: _text(fields.get(name)) for name in _COLUMNS}
        latitude, longitude, year = (
            _number(text, name, origin) for name in ("latitude", "longitude", "year")
        )
        require(
            abs(latitude) <= 90 and -180 <= longitude <= 360,
            f"{origin}: latitude {latitude:g}, longitude {longitude:g} is not on Earth. "
            + ("Swap the two." if abs(longitude) <= 90 else "Give degrees."),
        )
        # Patches that were traced from Hansen's raster keep its count of years since 2000.
        year += 2000 * (0 < year < 100 and any(map(_is_loss_year, columns)))
        require(
            year.is_integer() and 1980 <= year <= 2100,
            f"{origin}: year is {text['year']}; give four digits, such as 2015.",
        )
        require(
            text["label"] or text["merged_label"] or not needs.labels,
            f"{origin} has no label. Fill it in, or remove the row.",
        )
        return cls(
            origin,
            latitude,
            longitude - 360 * (longitude > 180),
            int(year),
            text["label"],
            text["merged_label"],
            split=text["split"] and choose(_SPLITS, text["split"].lower(), f"split at {origin}:"),
            folder=text["example_path"],
            columns=columns,
        )


def _is_loss_year(heading: str) -> bool:
    return column_for(heading) == "year" and "loss" in heading.lower()


def _text(value: Any) -> str:
    missing = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if missing else " ".join(str(value).split())


def _number(text: Mapping[str, str], name: str, origin: str) -> float:
    """No coordinate or year needs a thousands separator, so a comma is a decimal one."""
    try:
        number = float(text[name].replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise UserError(f"{origin}: {name} is {text[name]!r}; give a plain number.")
    return number
