"""What the two driver datasets share: the form of an example, whichever way its pixels came."""

import abc
import collections
import functools
import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import PIL.Image
import tensorflow_datasets as tfds

from wfjax.chips.layout import Chip, Layout
from wfjax.datasets.builder import SPLITS, Builder, Example, mask_tensor, raw_tensor
from wfjax.errors import require
from wfjax.events.event import Event
from wfjax.events.labels import classify
from wfjax.events.splits import with_splits
from wfjax.geo.channels import VISIBLE_BANDS, Channel
from wfjax.progress import table
from wfjax.settings.forest import DriverSettings
from wfjax.sources.landsat import Rgb

RADIUS_FLAG = "--config.data.region_radius_m"
CITATION = """@article{irvin2020forestnet,
  title={ForestNet: Classifying Drivers of Deforestation in Indonesia using Deep Learning on
         Satellite Imagery},
  author={Irvin, Jeremy and Sheng, Hao and Ramachandran, Neel and Johnson-Yu, Sonja and Zhou, Sharon
          and Story, Kyle and Rustowicz, Rose and Elsworth, Cooper and Austin, Kemen and
          Ng, Andrew Y.},
  year={2020}
}"""


def as_png(image: Rgb) -> io.BytesIO:
    """Encoded here, on a worker's thread, and not later on TFDS's only one."""
    PIL.Image.fromarray(image).save(content := io.BytesIO(), "png", compress_level=1)
    return io.BytesIO(content.getvalue())


def _make_example(
    layout: Layout, radius_m: float, chip_of: Callable[[Any], Chip], job: tuple[int, Event, Any]
) -> list[tuple[str, Example]]:
    number, event, details = job
    chip = chip_of(details)
    region = chip.mask(radius_m, event.origin)
    example = {
        "inputs": {
            "composite": as_png(chip.composite),
            "region": region.astype(np.int8),
            "predictors": layout.predictor_values(layout.pixels(chip, region), chip.values),
        },
        "scenes": [{"date": str(date), "image": as_png(image)} for date, image in chip.scenes],
        "closest_scene": chip.closest_scene(event.year),
        "maps": layout.stacked_maps(chip),
        "label": event.merged_label,
        "fine_label": event.fine_label,
        "year": event.year,
        "location": np.array([event.longitude, event.latitude]),
    }
    return [(str(number), example)]


class DriverBuilder(Builder, skip_registration=True):  # type: ignore[call-arg]
    CITATION = CITATION
    # What a pixel's 0 to 255 mean. Models are refused images on another scale than their own.
    _image_scale: str
    _shape: tuple[int, int]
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
            tfds.features.Image, shape=(*self._shape, 3), encoding_format="png"
        )
        return {
            "inputs": {
                "composite": image(),
                "region": mask_tensor(self._shape, "1 where forest was lost"),
                "predictors": raw_tensor(
                    (len(layout.predictors),), np.float32, "See metadata['predictors']"
                ),
            },
            "scenes": tfds.features.Sequence({"date": tfds.features.Text(), "image": image()}),
            "closest_scene": tfds.features.Scalar(
                np.int32, doc="Nearest the loss in time; -1 if there is no scene"
            ),
            "maps": raw_tensor(
                (len(layout.maps), *self._shape), np.float16, "See metadata['maps']"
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
        radius_m = self.builder_config.settings.region_radius_m
        make = functools.partial(_make_example, self._layout, radius_m, self._chip_of)
        return self._spread(make, jobs, split, len(jobs))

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
