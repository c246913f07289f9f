"""Keeping a user's helpers in step with the values that their protocol is versioned by.

Numba freezes the globals of what it compiles, and `functools.cache` keeps its answers. After a
notebook has changed a value, either would play the old one under the new version.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

from rayagents.agents.imports import package_of, referenced
from rayagents.catalogue.digests import Digest
from rayagents.errors import BadInput

CACHED_FUNCTION = type(cache(len))

_made_from: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def refresh_helpers(
    reached: list[Any], digest: Callable[[Any], Digest], is_users: Callable[[Any], bool]
) -> None:
    digests = {helper: digest(helper) for helper in _helpers(reached)}
    # A callee reaches less than its caller, and must be compiled before it.
    for helper in sorted(digests, key=lambda helper: len(digests[helper].reached)):
        text, values = digests[helper]
        functions = (value for value in values if isinstance(value, FunctionType))
        if _made_from.get(helper) != text and any(map(is_users, functions)):
            _refresh(helper)
            _made_from[helper] = text


def _helpers(values: list[Any]) -> Iterator[Any]:
    """Those that remember what they were made from."""
    for value in values:
        is_numbas = package_of(str(type(value).__module__)) == "numba"  # Cython's is no text
        if isinstance(value, CACHED_FUNCTION) or (is_numbas and isinstance(value, type)):
            yield value
        elif is_numbas and isinstance(getattr(value, "__wrapped__", None), FunctionType):
            yield value
            callees = referenced(value.__wrapped__).values()  # as by `register_jitable`
            yield from (callee for callee in callees if isinstance(callee, FunctionType))


def _refresh(helper: Any) -> None:
    if isinstance(helper, CACHED_FUNCTION):
        helper.cache_clear()
    elif hasattr(helper, "recompile"):
        from rayagents.jit.numba_private import compile_again

        with suppress(Exception):  # it then fails in play, which names the line
            compile_again(helper)
    elif helper in _made_from:
        raise BadInput(
            f"Something that {helper.__name__} uses has changed, and Numba keeps it as it was "
            f"compiled. Define {helper.__name__} again, or make it a plain njit function."
        )
