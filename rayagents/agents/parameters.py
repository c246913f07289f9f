"""Reading a protocol's parameters. Their annotations may name what only a type checker sees."""

import inspect
from annotationlib import Format, call_evaluate_function
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Literal, TypeAliasType, get_args, get_origin


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def kind_of(
    parameter: inspect.Parameter, function: Callable[..., Any]
) -> type | tuple[Any, ...] | None:
    """The type of an option, or its choices."""
    hint = parameter.annotation
    if isinstance(hint, str):  # as under `from __future__ import annotations`
        with suppress(Exception):
            hint = eval(hint, inspect.unwrap(function).__globals__)
    hint = _unaliased(hint)
    for candidate in (hint, *map(_unaliased, get_args(hint))):
        if get_origin(candidate) is Literal:
            return get_args(candidate)
        if candidate in (bool, int, float, str):
            return candidate
    # `scale=1` is as likely to mean a real number as a whole one, so an int default says nothing.
    return type(parameter.default) if type(parameter.default) in (bool, float, str) else None


def _unaliased(hint: Any) -> Any:
    while isinstance(hint, TypeAliasType):
        hint = call_evaluate_function(hint.evaluate_value, Format.FORWARDREF)
    return hint
