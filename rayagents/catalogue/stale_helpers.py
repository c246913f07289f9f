"""Keeping a user's helpers in step with the values that their protocol is versioned by.

Numba freezes the globals of what it compiles, and `functools.cache` keeps its answers. After a
notebook has changed a value, either would play the old one under the new version. A value may
reach a helper through its arguments, so any change to the protocol refreshes them all.
"""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

from click import unstyle

from rayagents.agents.imports import package_of
from rayagents.catalogue.versions import Fingerprint
from rayagents.errors import BadInput

CACHED_FUNCTION = type(cache(len))


class _Refreshed(NamedTuple):
    version: str
    helpers: WeakSet[Any]


_in_step: WeakKeyDictionary[Callable[..., Any], _Refreshed] = WeakKeyDictionary()
"""By protocol."""
_frozen_as: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
"""The digest, when it was first met, of each helper that cannot be refreshed."""


def refresh_helpers(protocol: Callable[..., Any], fingerprint: Fingerprint) -> None:
    helpers = [value for value in fingerprint.reached if _is_users_helper(value, fingerprint)]
    if not helpers:
        return
    now = _Refreshed(_version(protocol), WeakSet(helpers))
    if _in_step.get(protocol) == now:
        return
    # Those that share a helper stay in step only if they too want the values as they are now.
    for other, before in list(_in_step.items()):
        if before.helpers & now.helpers and _version(other) != before.version:
            del _in_step[other]
    _refresh(helpers, fingerprint)
    _in_step[protocol] = now


def _version(protocol: Callable[..., Any]) -> str:
    return Fingerprint(protocol, None, []).version


def _is_users_helper(value: Any, fingerprint: Fingerprint) -> bool:
    is_numbas = package_of(str(type(value).__module__)) == "numba"  # Cython's is no text
    is_compiled = is_numbas and (isinstance(value, type) or hasattr(value, "__wrapped__"))
    if not (is_compiled or isinstance(value, CACHED_FUNCTION)):
        return False
    return bool(_users_functions(fingerprint.digest(value).reached, fingerprint))


def _users_functions(values: list[Any], fingerprint: Fingerprint) -> list[FunctionType]:
    functions = (value for value in values if isinstance(value, FunctionType))
    return list(filter(fingerprint.is_users_code, functions))


def _refresh(helpers: list[Any], fingerprint: Fingerprint) -> None:
    dispatchers = []
    for helper in helpers:
        if isinstance(helper, CACHED_FUNCTION):
            helper.cache_clear()
        elif hasattr(helper, "recompile"):
            dispatchers.append(helper)
        elif _frozen_as.setdefault(helper, now := fingerprint.digest(helper).text) != now:
            raise BadInput(
                f"Something that {helper.__name__} uses has changed, and Numba keeps it as it was "
                f"compiled. Define {helper.__name__} again, or make it a plain njit function."
            )
    if dispatchers:
        from rayagents.jit.numba_private import NumbaError, compile_again

        try:
            compile_again(dispatchers, _users_functions(fingerprint.reached, fingerprint))
        except NumbaError as error:
            reason = unstyle(str(error))
            raise BadInput(f"A helper of the protocol no longer compiles: {reason}") from None
