"""Files that appear whole or not at all, on local disks and object stores."""

import hashlib
import json
import os
import uuid
from typing import Any

from etils import epath

from wfjax.errors import UserError


def write_whole(path: epath.Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def write_json(path: epath.Path, value: Any) -> None:
    write_whole(path, (json.dumps(value, indent=2, allow_nan=False) + "\n").encode())


def read_json(path: epath.Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Restore it from a copy.") from error


def as_json(value: Any) -> Any:
    """Returns `value` as it reads back from JSON: tuples as lists, dates as text."""
    return json.loads(json.dumps(value, default=str))


def digest(value: Any) -> str:
    """Returns a short name for a JSON-like value that is the same in every process."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:10]


def cache_dir() -> epath.Path:
    """Where wfjax keeps what it can make or fetch again."""
    return epath.Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "wfjax"


def is_remote(path: epath.Path) -> bool:
    return "://" in str(path)
