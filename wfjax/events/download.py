"""Fetching the release's zip, once."""

import pathlib
import tempfile
import zipfile

import requests
from etils import epath

from wfjax import files
from wfjax.errors import UserError, require
from wfjax.progress import progress


def download(url: str, folder: pathlib.Path) -> pathlib.Path:
    path = folder / f"forestnet_{files.digest(url)}.zip"
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with (
            requests.get(url, stream=True, timeout=60) as response,
            tempfile.TemporaryDirectory(dir=folder) as scratch,
        ):
            response.raise_for_status()
            partial, size = (
                pathlib.Path(scratch, path.name),
                int(response.headers.get("Content-Length", 0)),
            )
            files.require_space(epath.Path(folder), size, "The download", "Use another --data_dir.")
            with (
                partial.open("wb") as file,
                progress(None, "Downloading", "B", total=size, unit_scale=True) as bar,
            ):
                for piece in response.iter_content(1 << 20):
                    bar.update(file.write(piece))
            require(
                zipfile.is_zipfile(partial),
                f"{url} did not give a whole zip file. Check the address.",
            )
            partial.replace(path)
    except requests.RequestException as error:
        raise UserError(
            f"Could not download {url} ({type(error).__name__}). Try again, or give a copy's path."
        ) from None
    return path
