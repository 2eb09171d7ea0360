"""Dataclasses from mappings whose values may be text from the command line."""

import dataclasses
import typing
from collections.abc import Mapping
from typing import Any, Literal

from wfjax.errors import UserError, choose, require, require_between

_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def unpack[T](cls: type[T], values: Mapping[str, Any], section: str) -> T:
    types = {f"{section}.{name}": hint for name, hint in typing.get_type_hints(cls).items()}
    fields = {}
    for name, value in values.items():
        key = f"{section}.{name}"
        fields[name] = typed(value, choose(types, key, "config key"), key)
    for field in dataclasses.fields(cls):  # type: ignore[arg-type]
        optional = field.default is not dataclasses.MISSING or callable(field.default_factory)
        require(optional or field.name in fields, f"Set {section}.{field.name}.")
    return cls(**fields)


def check_ranges(settings: object, section: str, ranges: Mapping[str, tuple[float, float]]) -> None:
    for name, (low, high) in ranges.items():
        require_between(f"{section}.{name}", getattr(settings, name), low, high)


def typed(value: Any, hint: Any, key: str) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Literal:
        return choose(dict(zip(arguments, arguments, strict=True)), str(value), key)
    if origin is dict:
        require(isinstance(value, Mapping), f"{key} is a table; set its entries, as {key}.NAME.")
        return dict(value)
    if origin is tuple:
        if isinstance(value, str):
            value = [item.strip(" '\"") for item in value.strip("()[] ").split(",") if item.strip()]
        require(isinstance(value, list | tuple), f"{key} is {value!r}; give a list.")
        return tuple(typed(item, arguments[0], f"An item of {key}") for item in value)
    try:
        if hint is bool:
            return {"true": True, "1": True, "false": False, "0": False}[str(value).lower()]
        if hint is int and float(value).is_integer():
            return int(float(value))
        if hint is not int and value is not None:
            return hint(value)
    except KeyError, TypeError, ValueError:
        pass
    raise UserError(f"{key} is {value!r}; give {_TYPE_NAMES[hint]}.")
