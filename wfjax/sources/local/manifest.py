"""layers.toml: which files hold each layer, and how to read their numbers."""

import dataclasses
import pathlib
import tomllib
from typing import Any

from wfjax.errors import UserError, choose, require, require_between
from wfjax.geo import fire

MANIFEST_NAME = "layers.toml"

_NUMBER = ((int, float), "a number")
_TEXT = ((str,), "text in quotes")
_KEY_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "files": _TEXT,
    "band": ((int, str), "a number or a name in quotes"),
    "scale": _NUMBER,
    "offset": _NUMBER,
    "nodata": _NUMBER,
    "unit": _TEXT,
    "crs": _TEXT,
    "window_days": ((int,), "a whole number"),
    "coding": _TEXT,
}


@dataclasses.dataclass(frozen=True)
class Entry:
    """One table of the manifest. None leaves a setting to the file's own metadata."""

    files: str
    band: int | str | None = None
    scale: float | None = None
    offset: float | None = None
    nodata: float | None = None
    unit: str | None = None
    crs: str | None = None
    window_days: int = 1
    coding: str = "firemask"


def read_manifest(path: pathlib.Path) -> dict[str, Entry]:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise UserError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    return {
        layer: _entry(table, f"[{layer}] of {path}")
        for layer, table in _lower_keys(tables, str(path)).items()
    }


def _lower_keys(table: dict[str, Any], where: str) -> dict[str, Any]:
    lowered = {key.lower(): value for key, value in table.items()}
    require(len(lowered) == len(table), f"Two names in {where} differ only in case. Remove one.")
    return lowered


def _entry(table: Any, where: str) -> Entry:
    require(isinstance(table, dict), f"{where} must be a table, with a line `files = ...` below.")
    table = _lower_keys(table, where)
    for key, value in table.items():
        types, description = choose(_KEY_TYPES, key, f"key in {where}:")
        require(type(value) in types, f"{key} in {where} is {value!r}; give {description}.")
    require(table.get("files"), f'{where} needs a line such as files = "{{date:%Y-%m-%d}}.tif".')
    entry = Entry(**table)
    entry = dataclasses.replace(entry, coding=entry.coding.lower())
    choose(fire.CODINGS, entry.coding, f"coding in {where}:")
    require_between(f"window_days in {where}", entry.window_days, 1, 366)
    return entry
