"""A whole config, checked and typed."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from wfjax.errors import choose, require, require_between
from wfjax.settings import forest, wildfire
from wfjax.settings.fields import typed, unpack
from wfjax.settings.training import TrainSettings


class Sections(NamedTuple):
    data: type
    model: type
    task: type
    train: type = TrainSettings


# `data.name`, which is the TFDS name, decides what the other sections hold.
SECTIONS = {
    "wildfire_likelihood": Sections(
        wildfire.WildfireSettings, wildfire.EncoderDecoderSettings, wildfire.FireTaskSettings
    ),
    "next_day_wildfire_spread": Sections(
        wildfire.NdwsSettings, wildfire.EncoderDecoderSettings, wildfire.FireTaskSettings
    ),
    "forestnet": Sections(
        forest.DriverSettings, forest.ForestNetSettings, forest.DriverTaskSettings
    ),
    "land_cover": Sections(
        forest.LandCoverSettings, forest.SegmenterSettings, forest.SegmentationSettings
    ),
}
_TEXT_KEYS = ("source", "events", "pretraining")


@dataclasses.dataclass(frozen=True)
class Spec:
    dataset_name: str
    data: Any
    model: Any
    task: Any
    train: TrainSettings
    seed: int = 0
    source: str = ""
    events: str = ""
    pretraining: str = ""

    def check(self) -> Spec:
        """Checks the sections against each other, once all overrides are in."""
        if isinstance(self.model, wildfire.EncoderDecoderSettings):
            input_days = getattr(self.data, "input_days", 1)
            require(
                self.model.recurrent == (input_days > 1),
                f"model.recurrent is {self.model.recurrent}, with {input_days} day(s) of input. "
                "A ConvLSTM needs data.input_days above 1, and only it can take them.",
            )
        require(
            not self.events or isinstance(self.data, forest.ImagerySettings),
            f"{self.dataset_name} takes no --events.",
        )
        require(
            not self.pretraining or getattr(self.model, "initial_weights", None) == "",
            "pretraining is for forest networks, and takes the place of model.initial_weights. "
            "Set one of the two to ''.",
        )
        return self

    @classmethod
    def default(cls, dataset_name: str) -> Spec:
        return cls(dataset_name, *(section() for section in SECTIONS[dataset_name]))

    @classmethod
    def from_dict(cls, config: Mapping[str, Any]) -> Spec:
        for key in config:
            choose(dict.fromkeys([*Sections._fields, "seed", *_TEXT_KEYS]), key, "config key")
        values = {section: dict(config.get(section, {})) for section in Sections._fields}
        name = values["data"].pop("name", "")
        classes = choose(SECTIONS, name, "data.name")._asdict()
        if name == "forestnet" and "name" in values["model"]:
            classes["model"] = forest.BaselineSettings
        seed = typed(config.get("seed", 0), int, "seed")
        require_between("seed", seed, 0, 2**31 - 1)
        return cls(
            dataset_name=name,
            seed=seed,
            **{key: typed(config.get(key, ""), str, key) for key in _TEXT_KEYS},
            **{key: unpack(classes[key], values[key], key) for key in values},
        )

    def as_dict(self) -> dict[str, Any]:
        config = dataclasses.asdict(self)
        config["data"] = {"name": config.pop("dataset_name")} | config["data"]
        return config
