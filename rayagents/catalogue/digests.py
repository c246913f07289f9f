"""Hashing a value in memory by all that it holds, in a time that follows its size."""

import gc
import hashlib
from annotationlib import ForwardRef
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, MappingView
from contextlib import suppress
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, NamedTuple, TypeAliasType

import numpy as np

from rayagents.agents.hints import value_of
from rayagents.catalogue.bytecode import behaviour

Definition = FunctionType | type | ModuleType

_PLAIN = (bool, int, float, complex, str, type(None), range)
_CONTAINERS = (tuple, list, set, frozenset, dict, MappingProxyType)
_GLOBAL_GENERATOR = np.random.random.__self__  # type: ignore[attr-defined]
"""Each process seeds it afresh, and every distribution of SciPy's holds it."""


class Digest(NamedTuple):
    text: str
    reached: list[Any]
    """The objects that it covers, the root first."""


def digest(
    root: Any,
    parts_of_definition: Callable[[Definition], Iterable[Any]],
    is_users: Callable[[type], bool],
) -> Digest:
    """The caller says how much of each function, class and module matters."""
    result, pending = hashlib.sha256(), [root]
    seen: dict[int, tuple[int, Any]] = {}  # holds each value, lest another get its id
    while pending:
        value = pending.pop()
        if type(value) is bytes:
            line = hashlib.sha256(value).hexdigest()
        elif type(value) in _PLAIN or isinstance(value, np.generic):
            line = repr(value)
        elif id(value) in seen:
            line = f"as value {seen[id(value)][0]}"
        else:
            if type(value) is not tuple:  # equal ones may or may not be shared
                seen[id(value)] = len(seen), value
            is_definition = isinstance(value, Definition)
            parts = list(parts_of_definition(value) if is_definition else _state(value, is_users))
            pending += reversed(parts)
            line = f"{type(value).__name__} of {len(parts)}"
        result.update(f"{line}\n".encode(errors="backslashreplace"))
    return Digest(result.hexdigest(), [value for _, value in seen.values()])


def _state(value: Any, is_users: Callable[[type], bool]) -> Iterator[Any]:
    if value is _GLOBAL_GENERATOR:
        yield "NumPy's global generator"
    elif type(value) is np.ndarray:
        yield value.shape, str(value.dtype)
        yield value.tolist() if value.dtype.hasobject else value.tobytes()
    elif isinstance(value, CodeType):
        yield from behaviour(value)
        yield value.co_varnames  # for the order of its parameters
    elif isinstance(value, TypeAliasType):
        yield value.__name__, value_of(value)
    elif isinstance(value, ForwardRef):
        yield value.__forward_arg__
    elif type(value).__module__ == "itertools":  # these cannot be pickled
        yield gc.get_referents(value), repr(value).partition(" at ")[0]
    elif isinstance(value, staticmethod | classmethod):
        yield value.__func__
    elif isinstance(value, property):
        yield value.fget, value.fset
    elif isinstance(value, (*_CONTAINERS, MappingView)):
        yield from _contents(value)
        if type(value) not in _CONTAINERS:
            yield type(value), _attributes(value)
        if isinstance(value, defaultdict):
            yield value.default_factory
    elif "__wrapped__" in (attributes := _attributes(value)) and not is_users(type(value)):
        # A library's decorator. Apart from Numba's options, what else it holds is a cache.
        yield type(value), value.__wrapped__, attributes.get("targetoptions")
    else:  # Any other object is what it pickles to. One that cannot be has only its type.
        yield type(value)
        with suppress(Exception):
            state = value.__reduce_ex__(2)
            yield [list(part) if isinstance(part, Iterator) else part for part in state]


def _contents(container: Any) -> Iterable[Any]:
    if isinstance(container, set | frozenset):
        return sorted(container, key=_order)
    return container.items() if isinstance(container, dict | MappingProxyType) else container


def _order(member: Any) -> str:
    """For a set's members, whose own order differs between processes."""
    if isinstance(member, tuple | frozenset):
        return " ".join(map(_order, _contents(member)))
    return repr(member)


def _attributes(value: Any) -> dict[str, Any]:
    with suppress(AttributeError):  # not by `getattr`, which may run a class's own code
        return object.__getattribute__(value, "__dict__")
    return {}
