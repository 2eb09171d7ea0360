"""The layout of the ForestNet release, in a folder, in a zip file or at an address."""

import collections
import dataclasses
import os
import pathlib
import posixpath
import zipfile
import zlib
from typing import Any

import shapely

from wfjax.errors import UserError, require
from wfjax.events.download import download
from wfjax.events.event import FOR_TRAINING, Event, Needs
from wfjax.events.pickles import read_region
from wfjax.events.table import read_table

RELEASE_URL = "http://download.cs.stanford.edu/deep/ForestNetDataset.zip"
REGION_FILE = "forest_loss_region.pkl"

_TABLES = {
    "train.csv": "train",
    "val.csv": "validation",
    "validation.csv": "validation",
    "test.csv": "test",
}
_MAX_FILE_BYTES = 200_000_000
_MAX_ARCHIVE_BYTES = 10**12


class Release:
    """Files are found in any letter case. Nothing is unpacked, and no path can lead outside."""

    def __init__(self, address: str, downloads: pathlib.Path, any_table: bool = False) -> None:
        """With `any_table`, a set with none of the usual tables may have other CSV files."""
        self._address, self._downloads = address, downloads
        is_url = address.startswith(("http://", "https://"))
        self._path = (
            download(address, downloads)
            if is_url
            else pathlib.Path(address).expanduser().absolute()
        )
        require(
            self._path.exists(),
            f"{address} does not exist. Give the release's folder or zip, or {RELEASE_URL}",
        )
        self._zip = None
        if self._path.is_dir():
            found = {
                each.relative_to(self._path).as_posix(): each.stat()
                for each in _files_under(self._path)
            }
            self._stamps = {name: (stat.st_size, stat.st_mtime_ns) for name, stat in found.items()}
        else:
            try:
                self._zip = zipfile.ZipFile(self._path)
            except zipfile.BadZipFile:
                raise UserError(
                    f"{self._path} is cut short, or not a zip file. Download it again."
                ) from None
            self._stamps = {
                each.filename: (each.file_size, each.CRC)
                for each in self._zip.infolist()
                if not each.is_dir()
            }
            require(
                sum(size for size, _ in self._stamps.values()) <= _MAX_ARCHIVE_BYTES,
                f"{self._path} would unpack to over 1 TB. Split the set.",
            )

        self._folders: dict[str, dict[str, str]] = collections.defaultdict(dict)
        for name in sorted(self._stamps):
            folder, file = posixpath.split(name.lower())
            if not file.startswith("."):
                self._folders[folder][file] = name
        held = [(folder, file) for folder, inside in self._folders.items() for file in inside]
        tables = [each for each in held if each[1] in _TABLES]
        tables = tables or [each for each in held if any_table and each[1].endswith(".csv")]
        roots = list(dict.fromkeys(folder for folder, _ in tables))
        require(
            roots,
            f"{address} has no train.csv, val.csv or test.csv. For imagery from rasters, "
            + ("add a layers.toml." if any_table else "add --events."),
        )
        require(
            len(roots) == 1,
            f"{address} holds several sets, in {' and '.join(roots[:2])}. Give one's folder.",
        )
        self._root = roots[0]
        self._tables = {file: self._folders[folder][file] for folder, file in tables}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._address, self._downloads)

    @property
    def identity(self) -> Any:
        return sorted(self._stamps.items())

    @property
    def root(self) -> str:
        """The folder of the tables, as `describe` takes it."""
        return posixpath.dirname(next(iter(self._tables.values())))

    def events(self, needs: Needs = FOR_TRAINING) -> list[Event]:
        return [
            dataclasses.replace(event, split=_TABLES.get(table, ""))
            for table, name in self._tables.items()
            for event in read_table(self.read(name), self.describe(name), needs)
        ]

    def listing(self, event: Event, subfolder: str = "") -> dict[str, str]:
        """One of an event's folders: each file's name in lower case, and what to read it by."""
        own = event.folder.replace("\\", "/").lower()
        return self._folders.get(posixpath.normpath(posixpath.join(self._root, own, subfolder)), {})

    def region(self, event: Event) -> shapely.Geometry | None:
        """In the pixel coordinates of the event's images."""
        name = self.listing(event).get(REGION_FILE)
        return read_region(self.read(name), self.describe(name)) if name else None

    def read(self, name: str) -> bytes:
        require(
            self._stamps[name][0] <= _MAX_FILE_BYTES,
            f"{self.describe(name)} is over 200 MB. Remove it.",
        )
        try:
            return self._zip.read(name) if self._zip else (self._path / name).read_bytes()
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise UserError(
                f"{self.describe(name)} cannot be unpacked ({error}). Download the zip again."
            ) from None

    def describe(self, name: str) -> str:
        return f"{self._path}/{name}"


def _files_under(folder: pathlib.Path) -> list[pathlib.Path]:
    return [
        pathlib.Path(parent, name)
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
    ]
