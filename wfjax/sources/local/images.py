"""One band of one file: finding it, placing it on the Earth, and reading it."""

import collections
import contextlib
import dataclasses
import pathlib
import threading
import warnings
from collections.abc import Iterator

import cftime
import numpy as np
import pyproj
import rasterio
import rasterio.windows
from rasterio.enums import MaskFlags

from wfjax.errors import UserError, require, suggest
from wfjax.geo.grid import LONLAT, Grid, Window, parse_crs
from wfjax.geo.period import Date
from wfjax.geo.resample import Pixels
from wfjax.sources.local.manifest import Entry

# A week of every layer stays open, and with it GDAL's cache of decoded blocks.
_OPEN_FILES_PER_THREAD = 80
_thread = threading.local()

# Missing georeferencing gets an error of its own, and is normal for a NetCDF container.
warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)


@dataclasses.dataclass(frozen=True)
class Image:
    """A band whose values are `stored * scale + offset`, in `unit`."""

    address: str
    band: int
    grid: Grid
    scale: float
    offset: float
    unit: str
    fill_values: tuple[float, ...]
    has_mask: bool

    def read(self, window: Window) -> Pixels:
        part = rasterio.windows.Window(window.col, window.row, window.width, window.height)
        with _opened(self.address) as file:
            stored = file.read(self.band, window=part)
            values = stored.astype(np.float32)
            if self.has_mask:
                values[file.read_masks(self.band, window=part) == 0] = np.nan
        for fill in self.fill_values:
            values[stored == fill] = np.nan
        return values * np.float32(self.scale) + np.float32(self.offset)


def images_in(path: pathlib.Path, entry: Entry) -> list[tuple[Date | None, Image]]:
    """The entry's band of a file, or each step of its time axis with the date."""
    address = _variable_address(path, entry.band)
    with _opened(address) as file:
        grid = _grid(file, entry, path)
        times = _time_axis(file, path)
        bands = enumerate(times, 1) if times else [(_band(file, entry.band, path), None)]
        scales, offsets, units = file.scales, file.offsets, file.units
        fills, masks = file.nodatavals, file.mask_flag_enums
        return [
            (
                date,
                Image(
                    address,
                    band,
                    grid,
                    scale=scales[band - 1] if entry.scale is None else entry.scale,
                    offset=offsets[band - 1] if entry.offset is None else entry.offset,
                    unit=entry.unit or units[band - 1] or "",
                    fill_values=tuple(v for v in (fills[band - 1], entry.nodata) if v is not None),
                    has_mask=MaskFlags.per_dataset in masks[band - 1],
                ),
            )
            for band, date in bands
        ]


@contextlib.contextmanager
def _opened(address: str) -> Iterator[rasterio.DatasetReader]:
    """Keeps recent files open for this thread alone, since GDAL's handles cannot be shared."""
    files = vars(_thread).setdefault("files", collections.OrderedDict())
    try:
        if address not in files:
            files[address] = rasterio.open(address)
        files.move_to_end(address)
        if len(files) > _OPEN_FILES_PER_THREAD:
            files.popitem(last=False)[1].close()
        yield files[address]
    except rasterio.errors.RasterioError as error:
        cause = str(error.__cause__ or error).rstrip(".")
        raise UserError(f"Cannot read {address} ({cause}). Replace or remove the file.") from error


def close_files() -> None:
    """Closes this thread's files, so that changes on disk are seen."""
    for file in vars(_thread).pop("files", {}).values():
        file.close()


def _variable_address(path: pathlib.Path, band: int | str | None) -> str:
    with _opened(str(path)) as file:
        if file.count:
            return str(path)
        variables = {name.rpartition(":")[2].strip("/").lower(): name for name in file.subdatasets}
    name = str(band or "").lower()
    require(name in variables, f"Set `band` to a variable of {path}. {suggest(name, variables)}")
    return variables[name]


def _band(file: rasterio.DatasetReader, band: int | str | None, path: pathlib.Path) -> int:
    if not isinstance(band, str):
        number = 1 if band is None else band
        require(1 <= number <= file.count, f"{path} has bands 1 to {file.count}, not {number}.")
        return number
    if file.name != str(path):  # The name has already chosen a variable.
        return 1
    names = [
        (description or file.tags(number).get("NETCDF_VARNAME", "")).strip().lower()
        for number, description in enumerate(file.descriptions, 1)
    ]
    wanted = band.strip().lower()
    advice = suggest(wanted, filter(None, names)) if any(names) else "Give the band's number."
    require(wanted in names, f"{path} has no band named {band!r}. {advice}")
    require(names.count(wanted) == 1, f"{path} has several bands named {band!r}. Give a number.")
    return names.index(wanted) + 1


def _grid(file: rasterio.DatasetReader, entry: Entry, path: pathlib.Path) -> Grid:
    require(not file.transform.is_identity, f"{path} is not georeferenced. Export it as a GeoTIFF.")
    if entry.crs:
        try:
            parse_crs(crs := entry.crs)
        except pyproj.exceptions.CRSError:
            raise UserError(f"crs is {entry.crs!r}; give a code such as {LONLAT}.") from None
    elif file.crs:
        crs = _crs_name(file.crs.to_wkt())
    elif "degrees_east" in file.tags().values():  # The CF convention's mark of a longitude axis.
        crs = LONLAT
    else:
        raise UserError(f'{path} names no projection. Add it to the layer, as crs = "{LONLAT}".')
    return Grid(crs, file.transform, file.height, file.width)


def _crs_name(wkt: str) -> str:
    identifier = parse_crs(wkt).to_json_dict().get("id", {})
    return f"EPSG:{identifier['code']}" if identifier.get("authority") == "EPSG" else wkt


def _time_axis(file: rasterio.DatasetReader, path: pathlib.Path) -> list[Date]:
    tags = file.tags()
    for axis in tags.get("NETCDF_DIM_EXTRA", "").strip("{}").split(","):
        if " since " in (units := tags.get(f"{axis}#units", "")):
            steps = [float(file.tags(band)[f"NETCDF_DIM_{axis}"]) for band in file.indexes]
            try:
                times = cftime.num2date(steps, units, tags.get(f"{axis}#calendar", "standard"))
                return [Date(time.year, time.month, time.day) for time in times]
            except ValueError as error:
                raise UserError(
                    f"The time axis of {path} does not give real dates ({error}). "
                    "Convert it to days since a date, in the standard calendar."
                ) from None
    return []
