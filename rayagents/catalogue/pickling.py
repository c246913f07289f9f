"""Carrying a user's protocol to workers that cannot see its file."""

import io
import marshal
import pickle
import sys
from collections.abc import Callable
from functools import lru_cache
from types import CodeType, ModuleType
from typing import Any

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
        return super().reducer_override(thing)


def _cached(function: Callable[..., Any], parameters: Any) -> Any:
    return lru_cache(**parameters)(function)


def _can_be_imported(function: Any) -> bool:
    """By a worker. cloudpickle takes this for granted of a function with a cache."""
    module = sys.modules.get(function.__module__)
    if module is None or module.__name__ == "__main__" or _travels(module):
        return False
    return any(value is function for value in vars(module).values())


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
