"""A whole config, checked and typed."""

import dataclasses
import typing
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeVar

from wfjax.errors import UserError, choose, require, require_between
from wfjax.settings import wildfire
from wfjax.settings.training import TrainSettings

T = TypeVar("T")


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
}
_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


@dataclasses.dataclass(frozen=True)
class Spec:
    dataset_name: str
    data: Any
    model: Any
    task: Any
    train: TrainSettings
    seed: int = 0
    source: str = ""

    def check(self) -> "Spec":
        """Checks the sections against each other, once all overrides are in."""
        if isinstance(self.model, wildfire.EncoderDecoderSettings):
            input_days = getattr(self.data, "input_days", 1)
            require(
                self.model.recurrent == (input_days > 1),
                f"model.recurrent is {self.model.recurrent}, with {input_days} day(s) of input. "
                "A ConvLSTM needs data.input_days above 1, and only it can take them.",
            )
        return self

    @classmethod
    def default(cls, dataset_name: str) -> "Spec":
        return cls(dataset_name, *(section() for section in SECTIONS[dataset_name]))

    @classmethod
    def from_dict(cls, config: Mapping[str, Any]) -> "Spec":
        for key in config:
            choose(dict.fromkeys([*Sections._fields, "seed", "source"]), key, "config key")
        values = {section: dict(config.get(section, {})) for section in Sections._fields}
        name = values["data"].pop("name", "")
        classes = choose(SECTIONS, name, "data.name")._asdict()
        seed = _typed(config.get("seed", 0), int, "seed")
        require_between("seed", seed, 0, 2**31 - 1)
        return cls(
            dataset_name=name,
            seed=seed,
            source=_typed(config.get("source", ""), str, "source"),
            **{key: _unpack(classes[key], values[key], key) for key in values},
        )

    def as_dict(self) -> dict[str, Any]:
        config = dataclasses.asdict(self)
        config["data"] = {"name": config.pop("dataset_name")} | config["data"]
        return config


def _unpack(cls: type[T], values: Mapping[str, Any], section: str) -> T:
    types = {f"{section}.{name}": hint for name, hint in typing.get_type_hints(cls).items()}
    keys = {name: f"{section}.{name}" for name in values}
    return cls(
        **{
            name: _typed(values[name], choose(types, key, "config key"), key)
            for name, key in keys.items()
        }
    )


def _typed(value: Any, hint: Any, key: str) -> Any:
    """Converts a value, which may be text from the command line, to its field's type."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Literal:
        return choose(dict(zip(arguments, arguments, strict=True)), str(value), key)
    if origin is tuple:
        if isinstance(value, str):
            value = [item.strip(" '\"") for item in value.strip("()[] ").split(",") if item.strip()]
        require(isinstance(value, list | tuple), f"{key} is {value!r}; give a list.")
        return tuple(_typed(item, arguments[0], f"An item of {key}") for item in value)
    try:
        if hint is bool:
            return {"true": True, "1": True, "false": False, "0": False}[str(value).lower()]
        if hint is int and float(value).is_integer():
            return int(float(value))
        if hint is not int and value is not None:
            return hint(value)
    except (KeyError, TypeError, ValueError):
        pass
    raise UserError(f"{key} is {value!r}; give {_TYPE_NAMES[hint]}.")
