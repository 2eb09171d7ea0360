"""Checking the arrays that users hand to a model, so that a mistake is never a quiet wrong map."""

from collections.abc import Collection, Mapping

import numpy as np
from jaxtyping import UInt8
from numpy.typing import ArrayLike

from wfjax.errors import ArrayError, suggest
from wfjax.geo.channels import PREVIOUS_FIRE, Channel, layer_of
from wfjax.geo.layers import LAYERS, Layer

# For a quantity with no known range: how far from the training data its median may be.
_MAX_MEDIAN_SCORE = 20


def check(condition: object, message: str) -> None:
    if not condition:
        raise ArrayError(message)


def by_name(given: Mapping[str, ArrayLike], names: Collection[str]) -> dict[str, np.ndarray]:
    """Exactly these names, as floats with NaN where they are masked."""
    check(isinstance(given, Mapping), f"Give a dictionary of arrays, named {', '.join(names)}.")
    for name in given:
        check(name in names, f"The model has no input {name!r}. {suggest(str(name), names)}")
    missing = [name for name in names if name not in given]
    check(not missing, f"The model also needs {', '.join(missing)}. Use NaN for unknown values.")
    try:
        return {
            name: np.ma.filled(np.ma.asarray(given[name], np.float32), np.nan) for name in names
        }
    except (TypeError, ValueError) as error:
        raise ArrayError(f"Every input must be an array of numbers ({error}).") from None


def physical(values: np.ndarray, channel: Channel) -> np.ndarray:
    """Blanks stray impossible values, as reading a source does, and refuses another unit."""
    check(not np.isnan(values).all(), f"{channel.name} is missing everywhere. Check that input.")
    layer = layer_of(channel.name)
    if layer.name not in LAYERS:
        check_scale(values, channel)
    if channel.name == PREVIOUS_FIRE:
        layer = Layer(PREVIOUS_FIRE, "(1 for fire, 0 for none)", 0, 1)
    cleaned = layer.cleaned(values)
    if cleaned is None:
        raise ArrayError(
            f"{channel.name} has {layer.describe_excess(values)}. Convert it, and use NaN for "
            "missing values."
        )
    return cleaned


def check_scale(values: np.ndarray, channel: Channel) -> None:
    known = values[~np.isnan(values)]
    median = np.median(known) if known.size else channel.mean
    check(
        abs(median - channel.mean) <= _MAX_MEDIAN_SCORE * channel.std,
        f"{channel.name} is about {median:.4g}, and in training it was {channel.mean:.4g} give or "
        f"take {channel.std:.2g}. Convert it to the training data's unit.",
    )


def eight_bit(images: ArrayLike, image_scale: str) -> UInt8[np.ndarray, "*batch height width 3"]:
    images = np.asarray(images)
    check(
        images.ndim in (3, 4) and images.shape[-1] == 3 and all(images.shape[-3:]),
        f"The images' shape is {images.shape}. Give (height, width, 3), or a batch of those.",
    )
    check(
        images.dtype.kind in "iu" and ((images >= 0) & (images <= 255)).all(),
        f"Give red, green and blue as integers from 0 to 255, scaled {image_scale}.",
    )
    return images.astype(np.uint8, copy=False)
