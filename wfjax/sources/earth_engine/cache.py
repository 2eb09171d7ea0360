"""Fetched pixels on disk.

An entry is one date's rectangle of chunks, as a zip file with a member for each chunk. That gives
compression, checksums and random access without a file for every chunk.
"""

import collections
import dataclasses
import datetime
import functools
import io
import re
import threading
import zipfile
import zlib

import numpy as np
from etils import epath

from wfjax import files
from wfjax.geo.grid import Window
from wfjax.geo.period import Date, days
from wfjax.sources.earth_engine.batching import CHUNK_SIZE
from wfjax.sources.earth_engine.packing import Packing

# GRIDMET replaces its early values over about two months, and late images fill other gaps.
SETTLING_DAYS = 90
_NAME = re.compile(r"(static|[\d-]{10})_(\d+)_(\d+)_(\d+)_(\d+)_fetched_([\d-]{10})\.zip")


def today() -> Date:
    return datetime.datetime.now(datetime.UTC).date()


def is_current(date: Date | None, fetched_on: Date) -> bool:
    """Whether what was fetched about a date can still be trusted."""
    return (
        date is None or fetched_on - date >= days(SETTLING_DAYS) or today() - fetched_on <= days(1)
    )


@dataclasses.dataclass(frozen=True, eq=False)
class Entry:
    """Compared by identity, so that a file written anew is not mistaken for the one it replaced."""

    path: epath.Path
    date: Date | None
    chunks: Window


class DamagedEntryError(Exception):
    def __init__(self, entry: Entry) -> None:
        self.entry = entry


class LayerCache:
    """The entries of one layer. Several processes may share a folder."""

    def __init__(self, folder: epath.Path, packing: Packing) -> None:
        self._folder, self._packing = folder, packing
        self._lock = threading.Lock()
        self._entries: dict[Date | None, list[Entry]] = collections.defaultdict(list)
        self._outdated: dict[Date | None, list[epath.Path]] = collections.defaultdict(list)
        for path in sorted(folder.glob("*.zip")):
            if match := _NAME.fullmatch(path.name):
                date = None if match[1] == "static" else Date.fromisoformat(match[1])
                if is_current(date, Date.fromisoformat(match[6])):
                    self._entries[date].append(
                        Entry(path, date, Window(*map(int, match.groups()[1:5])))
                    )
                else:
                    self._outdated[date].append(path)

    def held(self, date: Date | None) -> list[Window]:
        return [entry.chunks for entry in self._entries.get(date, ())]

    def write(self, date: Date | None, chunks: Window, packed: np.ndarray) -> None:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for row, col in np.ndindex(chunks.height, chunks.width):
                chunk = np.full((CHUNK_SIZE,) * 2, self._packing.missing, packed.dtype)
                part = packed[row * CHUNK_SIZE :, col * CHUNK_SIZE :][:CHUNK_SIZE, :CHUNK_SIZE]
                chunk[: part.shape[0], : part.shape[1]] = part
                archive.writestr(f"{chunks.row + row}_{chunks.col + col}", chunk.tobytes())
        name = "_".join(map(str, (date or "static", *chunks, "fetched", today())))
        entry = Entry(self._folder / f"{name}.zip", date, chunks)
        files.write_whole(entry.path, content.getvalue())
        with self._lock:
            self._entries[date] = [*self._entries[date], entry]
            for path in self._outdated.pop(date, ()):
                path.unlink(missing_ok=True)

    def read(self, date: Date | None, chunks: Window) -> np.ndarray | None:
        """The packed pixels of whole chunks; None unless all are held."""
        packed = np.empty(
            (chunks.height, CHUNK_SIZE, chunks.width, CHUNK_SIZE), self._packing.dtype
        )
        for down, across in np.ndindex(chunks.height, chunks.width):
            row, col = chunks.row + down, chunks.col + across
            entry = next(
                (each for each in self._entries.get(date, ()) if each.chunks.holds(row, col)), None
            )
            if entry is None:
                return None
            content = _chunk(entry, row, col)
            packed[down, :, across] = np.frombuffer(content, packed.dtype).reshape(CHUNK_SIZE, -1)
        return packed.reshape(chunks.height * CHUNK_SIZE, -1)

    def discard(self, entry: Entry) -> None:
        with self._lock:
            kept = [each for each in self._entries[entry.date] if each is not entry]
            if len(kept) < len(self._entries[entry.date]):
                self._entries[entry.date] = kept
                entry.path.unlink(missing_ok=True)


@functools.lru_cache(maxsize=4096)
def _chunk(entry: Entry, row: int, col: int) -> bytes:
    try:
        return _archive(entry).read(f"{row}_{col}")
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        KeyError,
        ValueError,
        RuntimeError,
    ) as error:
        raise DamagedEntryError(entry) from error


@functools.lru_cache(maxsize=128)
def _archive(entry: Entry) -> zipfile.ZipFile:
    return zipfile.ZipFile(
        entry.path.open("rb") if files.is_remote(entry.path) else str(entry.path)
    )
