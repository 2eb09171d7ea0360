"""Default configs, and their variants."""

from collections.abc import Mapping
from typing import Any

from ml_collections import ConfigDict

from wfjax.errors import choose
from wfjax.settings.spec import Spec

Changes = Mapping[str, Any]


def default_config(dataset_name: str) -> ConfigDict:
    """Every field at its default, locked so that a mistyped key is an error."""
    return ConfigDict(Spec.default(dataset_name).as_dict()).lock()


def with_variant(config: ConfigDict, variant: str, variants: Mapping[str, Changes]) -> ConfigDict:
    """Applies what follows the colon in `--config=FILE:variant`.

    Commas join several. They apply in the order of `variants`, however they were typed.
    """
    chosen = {name: choose(variants, name, "config variant") for name in variant.split(",") if name}
    for name in variants:
        config.update_from_flattened_dict(dict(chosen.get(name, {})))
    return config
