"""One event's images and predictors, from the files of the ForestNet release."""

import io
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import PIL.Image
import pyproj

from wfjax.chips.layout import (
    INFRARED_MAPS,
    TERRAIN_MAPS,
    Chip,
    Layout,
    infrared_maps,
    terrain_maps,
)
from wfjax.errors import UserError, require
from wfjax.events.event import Event
from wfjax.events.release import Release
from wfjax.geo.grid import Grid, Window
from wfjax.geo.period import Date
from wfjax.sources.landsat import Rgb, chip_grid

IMAGE_SCALE = "as in the release"

_CLIMATE_VALUES = 84
_MAX_IMAGE_SIDE = 2048
# Of 255. Below it, a file holds 8 or 12 bits, or reflectance in ten-thousandths.
_DIMMEST_16_BIT_PEAK = 16


def layout_of(release: Release, events: Sequence[Event]) -> Layout:
    """Has a place for each predictor that any training event has."""
    events = [event for event in events if event.split == "train"] or events

    def names(subfolder: str) -> set[str]:
        return {name for event in events for name in release.listing(event, subfolder)}

    auxiliary = names("auxiliary")
    maps = TERRAIN_MAPS * ("srtm.npy" in auxiliary) + INFRARED_MAPS * (
        "composite.npy" in names("images/infrared")
    )
    values = [
        *(f"climate_{index:02}" for index in range(_CLIMATE_VALUES * ("ncep.npy" in auxiliary))),
        *(
            f"climate_{name[:-4]}"
            for name in sorted(names("auxiliary/ncep"))
            if name.endswith(".npy")
        ),
        *["peat"] * ("peat.json" in auxiliary),
        *["road_distance", "city_distance"] * ("osm.json" in auxiliary),
    ]
    return Layout(maps, tuple(values))


def image_shape(release: Release, event: Event) -> tuple[int, int]:
    height, width, _ = _image(release, composite_name(release, event)).shape
    return height, width


def grid_of(event: Event, shape: tuple[int, ...]) -> Grid:
    """An image's place, which the release does not record: centred on its event."""
    height, width = shape
    centre = chip_grid(event.longitude, event.latitude, 0)
    return centre.crop(Window(-height // 2, -width // 2, height, width))


def has_composite(release: Release, event: Event) -> bool:
    return "composite.png" in release.listing(event, "images/visible")


def composite_name(release: Release, event: Event) -> str:
    name = release.listing(event, "images/visible").get("composite.png")
    if name is None:
        raise UserError(
            f"{event.origin}: there is no {event.folder}/images/visible/composite.png. Check "
            "example_path."
        )
    return name


def read_chip(release: Release, shared_shape: tuple[int, int] | None, event: Event) -> Chip:
    """`shared_shape` is that of the other events' images, if this one's must match."""
    first = composite_name(release, event)
    composite = _image(release, first)
    shape = shared_shape or composite.shape[:2]

    def checked(name: str, pixels: Rgb) -> Rgb:
        require(
            pixels.shape[:2] == shape,
            f"{release.describe(name)} is {pixels.shape[:2]}, and other images are {shape}. Make "
            "all one size.",
        )
        return pixels

    checked(first, composite)
    scenes = [
        (_scene_date(file, release.describe(name)), checked(name, _image(release, name)))
        for file, name in release.listing(event, "images/visible").items()
        if file.endswith(".png") and file != "composite.png"
    ]
    maps: dict[str, np.ndarray] = {}
    if name := release.listing(event, "auxiliary").get("srtm.npy"):
        elevation, aspect, slope = _array(release, name, (3, *shape))
        maps |= terrain_maps(elevation, slope / 100, aspect / 100)
    if name := release.listing(event, "images/infrared").get("composite.npy"):
        nir, swir1, swir2 = np.moveaxis(_array(release, name, (*shape, 3)), -1, 0)
        maps |= infrared_maps(nir, swir1, swir2, composite[..., 0])
    return Chip(composite, scenes, release.region(event), maps, _values(release, event))


def _values(release: Release, event: Event) -> dict[str, float]:
    auxiliary = release.listing(event, "auxiliary")
    values: dict[str, float] = {}
    if name := auxiliary.get("ncep.npy"):
        values |= {
            f"climate_{i:02}": value
            for i, value in enumerate(_array(release, name, (_CLIMATE_VALUES,)))
        }
    for file, name in release.listing(event, "auxiliary/ncep").items():
        if file.endswith(".npy"):
            values[f"climate_{file[:-4]}"] = _array(release, name, ()).item()
    if name := auxiliary.get("peat.json"):
        values["peat"] = _parsed(
            release, name, '{"peat": true or false}', lambda raw: float(json.loads(raw)["peat"])
        )
    if name := auxiliary.get("osm.json"):
        values |= _parsed(
            release,
            name,
            "JSON with places' lat and lon",
            lambda raw: _distances_km(json.loads(raw), event),
        )
    return values


def _distances_km(places: dict[str, Any], event: Event) -> dict[str, float]:
    geod, keys = (
        pyproj.Geod(ellps="WGS84"),
        {"road_distance": "closest_street", "city_distance": "closest_city"},
    )
    return {
        name: geod.inv(event.longitude, event.latitude, float(place["lon"]), float(place["lat"]))[2]
        / 1000
        for name, key in keys.items()
        if (place := places.get(key))
    }


def _scene_date(file: str, description: str) -> Date:
    try:
        return Date.fromisoformat(file[:10].replace("_", "-"))
    except ValueError:
        raise UserError(
            f"{description} is not named YYYY_MM_DD_*.png. Rename or remove it."
        ) from None


def _image(release: Release, name: str) -> Rgb:
    def decode(content: bytes) -> Rgb:
        file = PIL.Image.open(io.BytesIO(content), formats=("PNG", "JPEG"))
        image: PIL.Image.Image = file
        if max(image.size) > _MAX_IMAGE_SIDE:
            raise ValueError(f"it is over {_MAX_IMAGE_SIDE} pixels a side")
        is_16_bit = ";16" in str(file.tile[0].args)
        # Pillow would clip 16-bit grey, though it scales 16-bit colour.
        if image.mode.startswith("I"):
            image = PIL.Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        pixels = np.asarray(image.convert("RGB"))
        require(
            not is_16_bit or pixels.max() >= _DIMMEST_16_BIT_PEAK,
            f"{release.describe(name)} has 16 bits, but no value above "
            f"{256 * _DIMMEST_16_BIT_PEAK - 1:,}, and would look black. Save it with 8 bits.",
        )
        return pixels

    pixels: Rgb = _parsed(release, name, "a whole PNG image", decode)
    return pixels


def _array(release: Release, name: str, shape: tuple[int, ...]) -> np.ndarray:
    def decode(content: bytes) -> np.ndarray:
        array = np.load(io.BytesIO(content), allow_pickle=False).squeeze().astype(np.float32)
        if array.shape != shape:
            raise ValueError(f"its shape is {array.shape}")
        return array

    array: np.ndarray = _parsed(release, name, f"a NumPy array of numbers of shape {shape}", decode)
    return array


def _parsed(release: Release, name: str, expected: str, parse: Callable[[bytes], Any]) -> Any:
    content = release.read(name)
    try:
        return parse(content)
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        EOFError,
        SyntaxError,
        PIL.Image.DecompressionBombError,
    ) as error:
        cause = (
            "it is not one" if isinstance(error, PIL.UnidentifiedImageError) else str(error)[:100]
        )
        raise UserError(
            f"{release.describe(name)} should be {expected} ({cause}). Replace or remove it."
        ) from None
