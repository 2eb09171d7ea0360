"""Choosing and cropping Landsat images.

This much is done on the host, because it decides which image to inflate and sends a quarter of
the pixels. The rest of the augmentation runs on the device.
"""

import math

import tensorflow as tf
import tensorflow_datasets as tfds

from wfjax.datasets.stored import Dataset
from wfjax.errors import require
from wfjax.pipelines.decoding import Decoder, Examples
from wfjax.settings.forest import DriverTaskSettings, SegmentationSettings

_MAX_ZOOM = 1.15
_MAX_SHEAR = 0.1


def driver_chips(dataset: Dataset, settings: DriverTaskSettings) -> Decoder:
    """Training sees the composite, or any scene too. Evaluation sees the scene nearest the loss."""
    names = ("inputs", "scenes", "closest_scene", "label", "year", "location")
    features = _features(dataset, names, settings)
    undecoded = {
        "inputs": {"composite": tfds.decode.SkipDecoding()},
        "scenes": {"image": tfds.decode.SkipDecoding()},
    }

    def decode(record: tf.Tensor, seed: tf.Tensor | None) -> Examples:
        example = features.deserialize_example(record, decoders=undecoded)
        inputs = example["inputs"]
        images = tf.concat([[inputs["composite"]], example["scenes"]["image"]], axis=0)
        if seed is None:
            choice = example["closest_scene"] + 1
        else:
            choices = tf.size(images) if settings.scene_augmentation else 1
            choice = tf.random.stateless_uniform(
                (), tf.random.fold_in(seed, 1), 0, choices, tf.int32
            )
        image = tf.io.decode_png(images[choice], channels=3)
        image, region = _crop(image, inputs["region"], 0, seed, settings)
        return {
            "image": image,
            "region": region,
            "predictors": inputs["predictors"],
            "label": example["label"],
            "year": example["year"],
            "location": tf.cast(example["location"], tf.float32),
        }

    return decode


def land_cover_chips(dataset: Dataset, settings: SegmentationSettings) -> Decoder:
    features = _features(dataset, ("inputs", "label"), settings)

    def decode(record: tf.Tensor, seed: tf.Tensor | None) -> Examples:
        example = features.deserialize_example(record)
        image, label = _crop(example["inputs"]["composite"], example["label"], -1, seed, settings)
        return {"image": image, "label": label}

    return decode


def _features(
    dataset: Dataset, names: tuple[str, ...], settings: SegmentationSettings
) -> tfds.features.FeaturesDict:
    side = min(dataset.info.features["inputs"]["composite"].shape[:2])
    require(
        settings.crop_size <= side,
        f"The images are {side} pixels a side. Lower task.crop_size to that.",
    )
    return tfds.features.FeaturesDict({name: dataset.info.features[name] for name in names})


def _crop(
    image: tf.Tensor,
    mask: tf.Tensor,
    blank: int,
    seed: tf.Tensor | None,
    settings: SegmentationSettings,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Crops both alike. `blank` is the value of mask pixels that carry no loss."""
    size = settings.crop_size
    slack = tf.shape(mask) - size

    def plain(corner: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.slice(image, [corner[0], corner[1], 0], [size, size, 3]), tf.slice(
            mask, corner, [size, size]
        )

    if seed is None:
        return plain(_moved_onto(mask != blank, slack // 2, size))
    chance, down, across, *shape = tf.unstack(tf.random.stateless_uniform([6], seed))
    drawn = tf.cast(tf.stack([down, across]) * tf.cast(slack + 1, tf.float32), tf.int32)
    corner = _moved_onto(mask != blank, drawn, size)
    transform = _affine(tf.cast(corner, tf.float32), size, *shape)

    def warped() -> tuple[tf.Tensor, tf.Tensor]:
        def warp(pixels: tf.Tensor, interpolation: str, fill_mode: str) -> tf.Tensor:
            moved = tf.raw_ops.ImageProjectiveTransformV3(
                images=tf.cast(pixels, tf.float32)[None],
                transforms=[transform],
                output_shape=[size, size],
                fill_value=float(blank),
                interpolation=interpolation,
                fill_mode=fill_mode,
            )
            return tf.cast(tf.round(moved[0]), pixels.dtype)

        return warp(image, "BILINEAR", "REFLECT"), warp(mask[..., None], "NEAREST", "CONSTANT")[
            ..., 0
        ]

    cropped, cropped_mask = tf.cond(chance < settings.affine, warped, lambda: plain(corner))
    return tf.ensure_shape(cropped, (size, size, 3)), cropped_mask


def _moved_onto(marked: tf.Tensor, corner: tf.Tensor, size: int) -> tf.Tensor:
    """The same corner or, if its crop misses every marked pixel, one around the nearest."""

    def nearest() -> tf.Tensor:
        corners = tf.cast(tf.where(marked), tf.int32) - size // 2
        found = corners[tf.argmin(tf.reduce_max(tf.abs(corners - corner), axis=1))]
        return tf.clip_by_value(found, 0, tf.shape(marked) - size)

    misses = tf.reduce_any(marked) & ~tf.reduce_any(tf.slice(marked, corner, [size, size]))
    return tf.cond(misses, nearest, lambda: corner)


def _affine(
    corner: tf.Tensor, size: int, turn: tf.Tensor, zoom: tf.Tensor, shear: tf.Tensor
) -> list[tf.Tensor]:
    """Maps the crop's x and y to the image's, about the crop's centre. Draws are from 0 to 1."""
    angle, scale, slant = (
        2 * math.pi * turn,
        _MAX_ZOOM ** (2 * zoom - 1),
        _MAX_SHEAR * (2 * shear - 1),
    )
    cos, sin, half = scale * tf.cos(angle), scale * tf.sin(angle), (size - 1) / 2
    rows = ((cos, slant * cos - sin, corner[1]), (sin, slant * sin + cos, corner[0]))
    return [
        *(each for a, b, start in rows for each in (a, b, start + half * (1 - a - b))),
        0.0,
        0.0,
    ]
