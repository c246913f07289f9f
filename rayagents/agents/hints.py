"""Reading a user's annotations and aliases, which may name what only a type checker sees.

What cannot be evaluated is given as its text.
"""

import inspect
from annotationlib import Format, call_evaluate_function, get_annotations
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Literal, TypeAliasType, get_args, get_origin

from rayagents.errors import BadInput


def annotations_of(owner: Any) -> dict[str, Any]:
    with suppress(Exception):
        return get_annotations(owner)
    return annotation_texts(owner)


def annotation_texts(owner: Any) -> dict[str, str]:
    with suppress(Exception):  # one such as `"Name" | None` has not even a text
        return get_annotations(owner, format=Format.STRING)
    return {}


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    with suppress(Exception):
        return inspect.signature(function).parameters
    try:
        return inspect.signature(function, annotation_format=Format.STRING).parameters
    except Exception as error:
        place = f"{function.__code__.co_filename}, line {function.__code__.co_firstlineno}"
        raise BadInput(f"Cannot read the annotations at {place}: {error}.") from None


def value_of(alias: TypeAliasType) -> Any:
    with suppress(Exception):
        return alias.__value__
    return call_evaluate_function(alias.evaluate_value, Format.STRING)


def kind_of(
    parameter: inspect.Parameter, function: Callable[..., Any]
) -> type | tuple[Any, ...] | None:
    """The type of an option, or its choices."""
    hint = parameter.annotation
    if isinstance(hint, str):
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
    seen = set()  # an alias may lead back to itself
    while isinstance(hint, TypeAliasType) and hint not in seen:
        seen.add(hint)
        hint = value_of(hint)
    return hint
