"""The built-in protocols: whatever the files of `rayagents/protocols` hold."""

import importlib
import inspect
import warnings
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

from rayagents.agents.hints import parameters_of
from rayagents.agents.runner import GIVEN
from rayagents.catalogue.protocol import runner_for
from rayagents.common import sources

Function = Callable[..., Any]


@cache
def built_in() -> dict[str, Function]:
    found = {}
    for path in sources.matching("protocols/[!_]*"):
        functions = _protocols_in(importlib.import_module(f"rayagents.protocols.{path.stem}"))
        if not functions:
            warnings.warn(f"{path} holds no protocol. Mark one with @protocol().", stacklevel=1)
        for function in functions:
            found[runner_for(function).traits.name or function.__name__.replace("_", "-")] = (
                function
            )
    return dict(sorted(found.items()))


def _protocols_in(module: ModuleType) -> list[Function]:
    """Those that it declares or, with no decorator, the public functions that look like one."""
    own = [
        value
        for value in vars(module).values()
        if inspect.isfunction(value) and value.__module__ == module.__name__
    ]
    declared: list[Function] = [function for function in own if hasattr(function, "traits")]
    return declared or [function for function in own if _looks_like_a_protocol(function)]


def _looks_like_a_protocol(function: Function) -> bool:
    parameters = parameters_of(function).values()
    required = {parameter.name for parameter in parameters if parameter.default is parameter.empty}
    names = function.__code__.co_names
    plays = inspect.isgeneratorfunction(function) or "eliminate" in names or "rng" in required
    return plays and required <= set(GIVEN) and not function.__name__.startswith("_")
