"""Config files, and overrides from the command line."""

import copy
import dataclasses
import inspect
import pathlib
import runpy
import traceback
from collections.abc import Mapping
from typing import Any

from wfjax.errors import UserError, choose, require, suggest
from wfjax.settings.forest import SegmenterSettings
from wfjax.settings.spec import Spec

_PACKAGE = pathlib.Path(__file__).parents[1]
# A wheel carries the configs inside the package; a checkout has them beside it.
_BUNDLED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"

# Its keys are the names of layers, which users may add to.
ASSETS_PREFIX = "data.assets."


@dataclasses.dataclass(frozen=True)
class ConfigFile:
    path: pathlib.Path
    variant: str

    @classmethod
    def find(cls, argument: str) -> ConfigFile:
        """Resolves `PATH[:variant]`, where a bundled config is `NAME` or `configs/NAME.py`."""
        name, colon, variant = argument.rpartition(":")
        if not colon or pathlib.Path(argument).is_file():
            name, variant = argument, ""
        path = pathlib.Path(name).expanduser()
        bundled = {each.stem: each for each in _BUNDLED.glob("*.py")}
        if not path.is_file():
            require(
                str(path.parent) in (".", "configs") and path.stem in bundled,
                f"There is no config {name}. {suggest(path.stem, bundled)}",
            )
            path = bundled[path.stem]
        return cls(path, variant)

    @property
    def name(self) -> str:
        return "_".join(filter(None, [self.path.stem, *self.variant.split(",")]))

    def load(self) -> dict[str, Any]:
        try:
            get_config: Any = runpy.run_path(str(self.path)).get("get_config")
            require(callable(get_config), f"{self.path} must define get_config().")
            takes_variant = bool(inspect.signature(get_config).parameters)
            require(takes_variant or not self.variant, f"{self.path} has no variants.")
            config: dict[str, Any] = get_config(*[self.variant] * takes_variant).to_dict()
        except UserError:
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [
                f", line {frame.lineno}" for frame in frames if frame.filename == str(self.path)
            ]
            cause = " ".join(str(error).split())
            raise UserError(f"{self.path}{''.join(lines[-1:])}: {cause}") from error
        return config


def resolve(config: Mapping[str, Any], overrides: Mapping[str, Any]) -> Spec:
    """Applies overrides such as {"train.steps": "10"} and checks the result."""
    require(config.keys() - {"sweep"}, "That config is a table of others. Use `wfjax sweep`.")
    complete = Spec.from_dict(
        {key: each for key, each in config.items() if key != "sweep"}
    ).as_dict()
    for key in overrides:
        if not key.startswith(ASSETS_PREFIX):
            choose(flatten(complete), key, "config key")
    return Spec.from_dict(overridden(complete, overrides)).check()


def overridden(config: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    config = copy.deepcopy(config)
    for key, text in overrides.items():
        *sections, field = key.split(".")
        holder = config
        for section in sections:
            if not isinstance(holder.get(section), dict):
                holder[section] = {}
            holder = holder[section]
        holder[field] = text
    return config


def pretraining_spec(spec: Spec) -> Spec:
    """The config that `spec.pretraining` names, on `spec`'s source and network."""
    own = resolve(ConfigFile.find(spec.pretraining).load(), {})
    require(
        type(own.model) is SegmenterSettings and not own.pretraining,
        f"pretraining is {spec.pretraining}; name a land cover config.",
    )
    network = {key: getattr(spec.model, key) for key in SegmenterSettings.ARCHITECTURE}
    return dataclasses.replace(
        own, source=spec.source, events=spec.events, model=dataclasses.replace(own.model, **network)
    )


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        flat |= (
            flatten(value, f"{prefix}{key}.")
            if isinstance(value, Mapping)
            else {prefix + key: value}
        )
    return flat
