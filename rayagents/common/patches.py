"""Noticing that a name in one of our modules has been given another value since it was imported.

Versions follow our files, and workers import those, so a patch would store rows under a false id.
"""

import importlib
import sys
from types import ModuleType
from typing import Any

from rayagents.errors import Failure

_as_imported: list[tuple[str, Any, dict[str, Any]]] = []
"""Each module or class, between its full name and its members."""


def watch_modules_of(package: str) -> None:
    """Itself, those that it has imported, and any that are imported later."""
    module = sys.modules[package]
    module.__class__ = _WatchedPackage
    for value in (module, *vars(module).values()):
        _remember(value)


def require_unpatched() -> None:
    for place, holder, members in _as_imported:
        now = vars(holder)
        for name, value in members.items():
            if now.get(name) is not value:
                raise Failure(
                    f"{place}.{name} has been replaced in memory, which no game's id would show. "
                    "Undo that or restart Python, and make the change in a protocol of your own."
                )


class _WatchedPackage(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        """Python sets a module on its package as soon as it has been imported."""
        super().__setattr__(name, value)
        _remember(value)

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.__name__,)


def _remember(module: Any) -> None:
    if not isinstance(module, ModuleType):
        return
    holders: dict[str, Any] = {module.__name__: module}
    for name, value in vars(module).items():
        if isinstance(value, type) and value.__module__ == module.__name__:
            holders[f"{module.__name__}.{name}"] = value
    for place, holder in holders.items():
        members = {name: value for name, value in vars(holder).items() if name[:2] != "__"}
        _as_imported.append((place, holder, members))
