"""Reading values for a protocol's options."""

import inspect
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from rayagents.agents.runner import GIVEN, Option
from rayagents.common.numbers import plain_value, real_number, whole_number
from rayagents.errors import BadInput, unknown

REQUIRED = inspect.Parameter.empty


def option_values(
    name: str, options: dict[str, Option], given: str | dict[str, Any]
) -> dict[str, Any]:
    """Every option's value, given some as `key=value,key=value` or as Python values."""
    chosen: dict[str, Any] = {}
    for key, value in _pairs(name, given) if isinstance(given, str) else given.items():
        if key == "anytime" and key not in options:
            raise BadInput(
                f"anytime is for planning protocols that need the horizon and no shared clock, "
                f"not {name}."
            )
        if key not in options:
            raise unknown(f"option of {name}", key, options)
        if key in chosen:
            raise BadInput(f"The option {key} of {name} is given twice.")
        chosen[key] = _read(options[key], plain_value(value), f"{name}'s {key}")
    values = {key: chosen.get(key, option.default) for key, option in options.items()}
    for key, value in values.items():
        if value is REQUIRED:
            raise BadInput(
                f"{name} needs a value for {key}, as in {name}:{key}=VALUE. "
                f"The engine fills in only {', '.join(GIVEN)}."
            )
    return values


def _pairs(name: str, text: str) -> Iterator[tuple[str, str]]:
    for item in filter(str.strip, text.split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise BadInput(
                f"The options of {name} must look like key=value, and {key!r} does not. "
                "Several values take brackets, as in key=[1,2]."
            )
        yield key, value


def _read(option: Option, value: Any, what: str) -> Any:
    value = bool(value) if isinstance(value, np.bool_) else value
    if not isinstance(value, str | Real | None):
        raise BadInput(f"{what} must be a number, a word, true or false, to be stored by name.")
    if value is None or (option.kind is None and isinstance(value, bool)):
        return value
    text = str(value)
    if option.default is None and text.lower() == "none" and not isinstance(option.kind, tuple):
        return None
    if option.kind is int:
        return whole_number(text, what, least=-(2**63))
    if option.kind is float:
        return real_number(text, what)
    if option.kind is None:
        return _as_it_looks(text)
    if option.kind is str:
        return text
    listed = option.kind if isinstance(option.kind, tuple) else (True, False)
    choices = {str(choice).lower(): choice for choice in listed}
    if text.lower() not in choices:
        raise unknown(f"value of {what}", text, choices)
    return choices[text.lower()]


def _as_it_looks(text: str) -> Any:
    """A truth, a whole number, a real one, or else the text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for read in (lambda: whole_number(text, "", least=-(2**63)), lambda: real_number(text, "")):
        try:
            return read()
        except BadInput:
            continue
    return text
