"""What the two driver datasets share: the form of an example, whichever way its pixels came."""

import abc
import collections
import dataclasses
import functools
import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import PIL.Image
import shapely
import tensorflow_datasets as tfds

from wfjax.datasets.builder import SPLITS, Builder, Example, mask_tensor, raw_tensor
from wfjax.errors import require
from wfjax.events.event import Event
from wfjax.events.labels import classify
from wfjax.events.splits import with_splits
from wfjax.geo.channels import INFRARED_BANDS, VISIBLE_BANDS, Channel
from wfjax.geo.period import Date
from wfjax.geo.shapes import Mask, region_mask
from wfjax.progress import table
from wfjax.settings.forest import PIXEL_SIZE_M, DriverSettings
from wfjax.sources.landsat import Rgb

TERRAIN_MAPS = ("elevation", "slope", "aspect_east", "aspect_north")
INFRARED_MAPS = (*INFRARED_BANDS, "ndvi")
_STATISTICS: dict[str, Callable[[np.ndarray], Any]] = {
    "mean": np.mean,
    "std": np.std,
    "min": np.min,
    "max": np.max,
}

CITATION = """@article{irvin2020forestnet,
  title={ForestNet: Classifying Drivers of Deforestation in Indonesia using Deep Learning on
         Satellite Imagery},
  author={Irvin, Jeremy and Sheng, Hao and Ramachandran, Neel and Johnson-Yu, Sonja and Zhou, Sharon
          and Story, Kyle and Rustowicz, Rose and Elsworth, Cooper and Austin, Kemen and
          Ng, Andrew Y.},
  year={2020}
}"""


@dataclasses.dataclass(frozen=True)
class Chip:
    """All that is known around one event.

    Attributes:
        region: In pixel coordinates; None for an event that is only a point.
        maps: Predictors with a value for each pixel.
        values: Predictors with one value for the event.
    """

    composite: Rgb
    scenes: list[tuple[Date, Rgb]]
    region: shapely.Geometry | None
    maps: Mapping[str, np.ndarray]
    values: Mapping[str, float]


@dataclasses.dataclass(frozen=True)
class Layout:
    """The shape and predictors of a dataset's examples. What a chip lacks is NaN."""

    shape: tuple[int, int]
    maps: tuple[str, ...]
    values: tuple[str, ...]
    region_radius_m: float

    @property
    def predictors(self) -> list[str]:
        statistics = [
            f"{name}_{each}" for name in (*VISIBLE_BANDS, *self.maps) for each in _STATISTICS
        ]
        return [*statistics, *self.values]

    def example(self, event: Event, chip: Chip) -> Example:
        region = self._mask(event, chip)
        blank = np.full(self.shape, np.nan)
        maps = {name: chip.maps.get(name, blank).astype(np.float16) for name in self.maps}
        inside = [
            plane[region].astype(np.float64)
            for plane in (*np.moveaxis(chip.composite, -1, 0), *maps.values())
        ]
        known = [pixels[np.isfinite(pixels)] for pixels in inside]
        statistics = [
            f(pixels) if pixels.size else np.nan for pixels in known for f in _STATISTICS.values()
        ]
        values = [chip.values.get(name, np.nan) for name in self.values]
        distances = [abs(date - Date(event.year, 7, 1)) for date, _ in chip.scenes]
        return {
            "inputs": {
                "composite": as_png(chip.composite),
                "region": region.astype(np.int8),
                "predictors": np.array(statistics + values, np.float32),
            },
            "scenes": [{"date": str(date), "image": as_png(image)} for date, image in chip.scenes],
            "closest_scene": distances.index(min(distances)) if distances else -1,
            "maps": np.array(list(maps.values()), np.float16).reshape(len(maps), *self.shape),
            "label": event.merged_label,
            "fine_label": event.fine_label,
            "year": event.year,
            "location": np.array([event.longitude, event.latitude]),
        }

    def _mask(self, event: Event, chip: Chip) -> Mask:
        centre = shapely.Point(self.shape[1] / 2, self.shape[0] / 2)
        region = chip.region or centre.buffer(self.region_radius_m / PIXEL_SIZE_M, quad_segs=64)
        return region_mask(region, self.shape, event.origin)


def as_png(image: Rgb) -> io.BytesIO:
    """Encoded here, on a worker's thread, and not later on TFDS's only one."""
    PIL.Image.fromarray(image).save(content := io.BytesIO(), "png", compress_level=1)
    return io.BytesIO(content.getvalue())


def infrared_maps(
    nir: np.ndarray, swir1: np.ndarray, swir2: np.ndarray, red: np.ndarray
) -> dict[str, np.ndarray]:
    total = nir + red
    ndvi = ((nir - red) / np.where(total > 0, total, np.nan)).clip(-1, 1)
    return dict(zip(INFRARED_MAPS, (nir, swir1, swir2, ndvi), strict=True))


def terrain_maps(
    elevation_m: np.ndarray, slope_deg: np.ndarray, aspect_deg: np.ndarray
) -> dict[str, np.ndarray]:
    """Aspect is an angle, so it is kept as a vector, which is zero on level ground."""
    east, north = (f(np.deg2rad(aspect_deg)) * np.sign(slope_deg) for f in (np.sin, np.cos))
    return dict(zip(TERRAIN_MAPS, (elevation_m, slope_deg, east, north), strict=True))


def require_regions(
    events: Sequence[Event], has_region: Callable[[Event], object], settings: DriverSettings
) -> None:
    lacking = [event for event in events if not has_region(event)]
    if lacking:
        require(
            settings.region_radius_m,
            f"{len(lacking):,} events have no region, first {lacking[0].origin}. To use a disc "
            "around each, set data.region_radius_m, as in --config.data.region_radius_m=300.",
        )


def _make_example(
    layout: Layout, chip_of: Callable[[Any], Chip], job: tuple[int, Event, Any]
) -> list[tuple[str, Example]]:
    number, event, details = job
    return [(str(number), layout.example(event, chip_of(details)))]


class DriverBuilder(Builder, skip_registration=True):  # type: ignore[call-arg]
    CITATION = CITATION
    # What a pixel's 0 to 255 mean. Models are refused images on another scale than their own.
    _image_scale: str
    _layout: Layout

    def _set_events(self, events: Sequence[Event], settings: DriverSettings, name: str) -> None:
        require(events, f"{name} has no events.")
        classified, self._classes = classify(events, settings.classes)
        self._events = with_splits(classified, settings.seed)
        trained = {event.merged_label for event in self._events if event.split == "train"}
        for event in self._events:
            require(
                not trained or settings.classes or event.merged_label in trained,
                f"{event.origin}: no training event is a {event.merged_label!r}. Correct it, or "
                "list it in data.classes.",
            )

    @abc.abstractmethod
    def _chip_jobs(self) -> tuple[Callable[[Any], Chip], list[tuple[Event, Any]]]:
        """A picklable function that makes a chip, and each kept event with its argument."""

    def _channels(self) -> list[Channel]:
        return [Channel(name, "") for name in (*VISIBLE_BANDS, *self._layout.predictors)]

    def _channel_values(self, example: Example) -> Mapping[str, np.ndarray]:
        planes = [
            *np.moveaxis(example["inputs"]["composite"], -1, 0),
            *example["inputs"]["predictors"][:, None],
        ]
        return dict(zip((*VISIBLE_BANDS, *self._layout.predictors), planes, strict=True))

    def _features(self) -> dict[str, Any]:
        layout = self._layout
        image = functools.partial(
            tfds.features.Image, shape=(*layout.shape, 3), encoding_format="png"
        )
        return {
            "inputs": {
                "composite": image(),
                "region": mask_tensor(layout.shape, "1 where forest was lost"),
                "predictors": raw_tensor(
                    (len(layout.predictors),), np.float32, "See metadata['predictors']"
                ),
            },
            "scenes": tfds.features.Sequence({"date": tfds.features.Text(), "image": image()}),
            "closest_scene": tfds.features.Scalar(
                np.int32, doc="Nearest the loss in time; -1 if there is no scene"
            ),
            "maps": raw_tensor(
                (len(layout.maps), *layout.shape), np.float16, "See metadata['maps']"
            ),
            "label": tfds.features.ClassLabel(names=self._classes),
            "fine_label": tfds.features.Text(),
            "year": tfds.features.Scalar(np.int32),
            "location": raw_tensor((2,), np.float64, "Longitude and latitude"),
        }

    def _provenance(self) -> dict[str, Any]:
        return {
            "classes": self._classes,
            "image_scale": self._image_scale,
            "maps": self._layout.maps,
            "predictors": self._layout.predictors,
            "splits": self._counts,
        }

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        self._chip_of, self._jobs = self._chip_jobs()
        self._require_room(len(self._jobs))
        counts = collections.Counter((event.split, event.merged_label) for event, _ in self._jobs)
        self._counts = {
            split: {name: counts[split, name] for name in self._classes}
            for split in SPLITS
            if any(counts[split, name] for name in self._classes)
        }
        require(
            self._counts.keys() - {"train"},
            "No validation or test event is left. Give more events.",
        )
        return {split: self._generate_examples(split) for split in self._counts}

    def _generate_examples(self, split: str) -> Any:
        jobs = [(number, *job) for number, job in enumerate(self._jobs) if job[0].split == split]
        return self._spread(
            functools.partial(_make_example, self._layout, self._chip_of), jobs, split, len(jobs)
        )

    @staticmethod
    def summary(metadata: dict[str, Any]) -> str:
        splits = metadata["splits"]
        rows = [
            [name, *(f"{counts[name]:,}" for counts in splits.values())]
            for name in metadata["classes"]
        ]
        left_out = [
            f"Left out {len(origins):,} {reason} (listed in metadata.json), first {origins[0]}"
            for reason, origins in metadata.get("left_out", {}).items()
            if origins
        ]
        return "\n".join([table([["events", *splits], *rows]), *left_out])
