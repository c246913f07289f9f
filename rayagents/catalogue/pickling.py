"""Carrying a user's protocol to workers that cannot see its file."""

import io
import marshal
import pickle
import sys
from annotationlib import Format, get_annotations
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeAliasType, TypeVar

import cloudpickle

from rayagents.catalogue.protocol import Protocol
from rayagents.catalogue.stale_helpers import CACHED_FUNCTION
from rayagents.catalogue.versions import is_users
from rayagents.errors import BadInput

_LOCAL = ("__builtins__", "__loader__", "__path__", "__spec__")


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
        if isinstance(thing, TypeAliasType) and not _can_be_imported(thing):
            return _alias, (thing.evaluate_value,)
        if isinstance(thing, TypeVar) and not _can_be_imported(thing):
            return TypeVar, (thing.__name__,)  # its bound is only for a type checker
        if isinstance(thing, FunctionType):
            with _readable_annotations(thing):
                return super().reducer_override(thing)
        return super().reducer_override(thing)


@contextmanager
def _readable_annotations(function: FunctionType) -> Iterator[None]:
    """cloudpickle reads them, though they may name what only a type checker sees."""
    try:
        get_annotations(function)
    except Exception:
        annotate = function.__annotate__
        function.__annotations__ = get_annotations(function, format=Format.STRING)
        try:
            yield
        finally:
            function.__annotate__ = annotate
    else:
        yield


def _alias(evaluate: Callable[[Format], Any]) -> Any:
    type Alias[*Arguments] = evaluate(Format.VALUE)  # type: ignore[valid-type]
    return Alias


def _cached(function: Callable[..., Any], parameters: Any) -> Any:
    return lru_cache(**parameters)(function)


def _can_be_imported(thing: Any) -> bool:
    """By a worker. cloudpickle takes this for granted of an alias, and of a cached function."""
    module = sys.modules.get(thing.__module__)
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
