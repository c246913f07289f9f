"""A protocol's options: what they are, from its signature, and reading values for them."""

import inspect
import typing
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any, Literal, NamedTuple

from rayagents.catalogue.protocol import GIVEN
from rayagents.common.numbers import real_number, whole_number
from rayagents.errors import BadInput, unknown
from rayagents.toolkit.doubling import SCHEDULES

REQUIRED = inspect.Parameter.empty


class Option(NamedTuple):
    default: Any
    kind: type | tuple[Any, ...] | None
    """A type, or the choices; None if the signature does not say."""

    def read(self, value: Any, what: str) -> Any:
        if not isinstance(value, str | Real | None):
            raise BadInput(f"{what} must be a number, a word, true or false, to be stored by name.")
        if value is None or (self.kind is None and isinstance(value, bool)):
            return value
        text = str(value)
        if self.kind is int:
            return whole_number(text, what, least=-(2**63))
        if self.kind is float:
            return real_number(text, what)
        if self.kind is None:
            return _number_or_text(text)
        if self.kind is str:
            return text
        listed = self.kind if isinstance(self.kind, tuple) else (True, False)
        choices = {str(choice).lower(): choice for choice in listed}
        if text.lower() not in choices:
            raise unknown(f"value of {what}", text, choices)
        return choices[text.lower()]


def options_of(function: Callable[..., Any]) -> dict[str, Option]:
    if layout := getattr(function, "layout", None):
        return {
            name: Option(value[0], value)
            if isinstance(value, tuple)
            else Option(value, type(value))
            for name, value in layout.options.items()
        }
    parameters = inspect.signature(function).parameters
    options = {
        name: Option(parameter.default, _kind(parameter))
        for name, parameter in parameters.items()
        if name not in GIVEN
        and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }
    if "horizon" in parameters:
        options["anytime"] = Option(None, tuple(SCHEDULES))
    return options


def read_options(
    name: str, options: dict[str, Option], given: str | dict[str, Any]
) -> dict[str, Any]:
    """Every option's value, given some as `key=value,key=value` or as Python values."""
    chosen: dict[str, Any] = {}
    for key, value in _pairs(name, given) if isinstance(given, str) else given.items():
        if key == "anytime" and key not in options:
            raise BadInput(f"anytime is for planning protocols that need the horizon, not {name}.")
        if key not in options:
            raise unknown(f"option of {name}", key, options)
        if key in chosen:
            raise BadInput(f"The option {key} of {name} is given twice.")
        chosen[key] = options[key].read(value, f"{name}'s {key}")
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
            raise BadInput(f"The options of {name} must look like key=value, and {key!r} does not.")
        yield key, value


def _kind(parameter: inspect.Parameter) -> type | tuple[Any, ...] | None:
    hint = parameter.annotation
    for candidate in (hint, *typing.get_args(hint)):
        if typing.get_origin(candidate) is Literal:
            return typing.get_args(candidate)
        if candidate in (bool, int, float, str):
            return candidate
    # `scale=1` is as likely to mean a real number as a whole one, so an int default says nothing.
    return type(parameter.default) if type(parameter.default) in (bool, float, str) else None


def _number_or_text(text: str) -> Any:
    for read in (lambda: whole_number(text, "", least=-(2**63)), lambda: real_number(text, "")):
        try:
            return read()
        except BadInput:
            continue
    return text
