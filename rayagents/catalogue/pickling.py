"""Carrying a user's protocol to workers that cannot see its file."""

import io
import marshal
import pickle
import sys
from annotationlib import ForwardRef
from collections.abc import Callable
from functools import lru_cache, partial, partialmethod
from types import CodeType, FunctionType, ModuleType
from typing import (
    Any,
    NewType,
    ParamSpec,
    ParamSpecArgs,
    ParamSpecKwargs,
    TypeAliasType,
    TypeVar,
    TypeVarTuple,
)

import cloudpickle

from rayagents.agents.hints import annotations_of, value_of
from rayagents.agents.imports import globals_read
from rayagents.catalogue.protocol import Protocol
from rayagents.catalogue.stale_helpers import CACHED_FUNCTION
from rayagents.catalogue.versions import is_users
from rayagents.errors import BadInput

_LOCAL = ("__builtins__", "__loader__", "__path__", "__spec__")
_HINTS = (
    ForwardRef, NewType, ParamSpec, ParamSpecArgs, ParamSpecKwargs, TypeAliasType, TypeVar,
    TypeVarTuple,
)  # fmt: skip


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        # cloudpickle drops the name of the code's file, which a fault's message must give.
        if isinstance(thing, CodeType):
            return marshal.loads, (marshal.dumps(thing),)
        if isinstance(thing, ModuleType) and _travels(thing):
            # Its contents follow it, rather than make it, since modules may import each other.
            contents = {name: value for name, value in vars(thing).items() if name not in _LOCAL}
            return ModuleType, (thing.__name__,), contents
        if isinstance(thing, CACHED_FUNCTION) and not _can_be_imported(thing):
            return _cached, (thing.__wrapped__, thing.cache_parameters())
        if type(thing) is partialmethod:  # it pickles, but to something that does not load
            return partial(partialmethod, **thing.keywords), (thing.func, *thing.args)
        if isinstance(thing, _HINTS) and not _can_be_imported(thing):
            return _reduce_hint(thing)
        if isinstance(thing, FunctionType):
            return self._reduce_function(thing)
        reduced = super().reducer_override(thing)
        match thing, reduced:
            case type(), (_, _, (dict() as members, _), *_):  # a class that goes whole
                members["__annotations__"] = annotations_of(thing)  # dropped unless once read
        return reduced

    def _reduce_function(self, function: FunctionType) -> Any:
        if _can_be_imported(function):
            return super().reducer_override(function)
        # cloudpickle reads the annotations, even if they cannot be evaluated.
        annotate, function.__annotations__ = function.__annotate__, annotations_of(function)
        try:
            reduced = super().reducer_override(function)
        finally:
            function.__annotate__ = annotate
        if reduced is not NotImplemented:
            _, slots = reduced[2]
            slots["__globals__"] |= globals_read(function)  # it misses what a class's body reads
        return reduced


def _reduce_hint(hint: Any) -> Any:
    """Most would go by name, and a forward reference would take its whole scope along."""
    match hint:
        case ForwardRef():
            return ForwardRef, (hint.__forward_arg__,)
        case NewType():
            return NewType, (hint.__name__, hint.__supertype__)
        case ParamSpecArgs() | ParamSpecKwargs():
            return type(hint), (hint.__origin__,)
        case TypeAliasType():  # its value follows it, since that may refer to it
            return _alias, (hint.__name__,), [value_of(hint)], None, None, _define_alias
    # A variable's bound is only for a type checker, but a default lets an argument be left out.
    default = {"default": Any} if hint.has_default() else {}
    return partial(hint.__class__, **default), (hint.__name__,)


def _alias(name: str) -> Any:
    scope: dict[str, Any] = {}
    exec(f"type {name}[*Arguments] = _state[0]", scope)
    return scope[name]


def _define_alias(alias: Any, state: list[Any]) -> None:
    alias.evaluate_value.__globals__["_state"] = state


def _cached(function: Callable[..., Any], parameters: Any) -> Any:
    return lru_cache(**parameters)(function)


def _can_be_imported(thing: Any) -> bool:
    """By a worker. cloudpickle takes this for granted of an alias, and of a cached function."""
    module = sys.modules.get(getattr(thing, "__module__", None) or "")
    if module is None or module.__name__ == "__main__" or _travels(module):
        return False
    return any(value is thing for value in vars(module).values())


def _travels(module: ModuleType) -> bool:
    return is_users(module) or module.__name__ in cloudpickle.list_registry_pickle_by_value()


def pickled(protocol: Protocol) -> bytes:
    try:
        _Pickler(buffer := io.BytesIO()).dump(protocol)
    except (pickle.PicklingError, TypeError) as error:
        raise BadInput(
            f"{protocol} refers to something that cannot go to a worker: {error}."
        ) from None
    return buffer.getvalue()
