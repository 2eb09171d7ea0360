"""Files that appear whole or not at all, on local disks and object stores."""

import contextlib
import csv
import hashlib
import io
import json
import math
import os
import pathlib
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import tqdm
from etils import epath

from wfjax.errors import NewerFormatError, UserError, require

_FORMULA = re.compile(r"\s*([=@]|[+-](?![\d.,]*([eE][+-]?\d+)?\Z))|[\t\r]")


def write_whole(path: epath.Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


@contextlib.contextmanager
def staged(*paths: epath.Path) -> Iterator[list[pathlib.Path]]:
    """Gives local stand-ins to write, which become `paths` only if the block succeeds."""
    with contextlib.ExitStack() as cleanup:
        drafts = []
        for path in paths:
            require(not path.is_dir(), f"{path} is a folder. Give the name of a file.")
            path.parent.mkdir(parents=True, exist_ok=True)
            beside = None if is_remote(path) else path.parent
            scratch = tempfile.TemporaryDirectory(".partial", ".", beside)
            drafts.append(pathlib.Path(cleanup.enter_context(scratch), path.name))
        yield drafts
        for draft, path in zip(drafts, paths, strict=True):
            if is_remote(path):
                epath.Path(draft).copy(path, overwrite=True)
            else:
                draft.replace(path)


def as_csv(rows: Iterable[Sequence[Any]]) -> bytes:
    """Keeps a spreadsheet from taking text for a formula. A signed number is left as it is."""

    def inert(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and _FORMULA.match(cell)
        return f"'{cell}" if is_formula else cell

    csv.writer(text := io.StringIO()).writerows(map(inert, row) for row in rows)
    return text.getvalue().encode()


def write_json(path: epath.Path, value: Any) -> None:
    write_whole(path, (json.dumps(value, indent=2, allow_nan=False) + "\n").encode())


def read_json(path: epath.Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Restore it from a copy.") from error


def require_readable(path: epath.Path, format_version: int, newest_known: int) -> None:
    if format_version > newest_known:
        raise NewerFormatError(
            f"{path} was written by a newer wfjax, in format {format_version}. Upgrade to use it."
        )


def as_json(value: Any) -> Any:
    """Returns `value` as it reads back from JSON: tuples as lists, dates as text."""
    return json.loads(json.dumps(value, default=str))


def digest(value: Any) -> str:
    """Returns a short name for a JSON-like value that is the same in every process."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:10]


def cache_dir() -> epath.Path:
    """Where wfjax keeps what it can make or fetch again."""
    return epath.Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "wfjax"


def data_dir(given: epath.PathLike | None) -> epath.Path:
    """The folder of datasets. The default is TFDS's, which is too slow to import for this."""
    return absolute(given or os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets")


def downloads_dir(given_data_dir: epath.PathLike | None) -> epath.Path:
    """Beside the datasets, unless those are on an object store, where random reads are slow."""
    folder = data_dir(given_data_dir)
    return (cache_dir() if is_remote(folder) else folder) / "downloads"


def size_text(count: float) -> str:
    return tqdm.tqdm.format_sizeof(count, "B")


def free_bytes(folder: epath.Path) -> float:
    """The free space for a folder that need not exist yet. Object stores have no limit."""
    if is_remote(folder):
        return math.inf
    existing = next(each for each in (folder.resolve(), *folder.resolve().parents) if each.exists())
    return shutil.disk_usage(existing).free


def require_space(folder: epath.Path, needed_bytes: int, what: str, remedy: str) -> None:
    free = free_bytes(folder)
    require(
        needed_bytes <= free,
        f"{what} needs about {size_text(needed_bytes)} in {folder}, which has {size_text(free)} "
        f"free. {remedy}",
    )


def absolute(address: epath.PathLike) -> epath.Path:
    """`resolve` alone would take gs://bucket for a folder in the current one."""
    path = epath.Path(address)
    return path if is_remote(path) else path.expanduser().resolve()


def is_remote(path: epath.Path) -> bool:
    return "://" in str(path)
