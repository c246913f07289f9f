"""A protocol's version: a hash of all the code that decides its rows.

That is the game's code, the protocol's file, and every file that it draws on, among the user's and
our toolkit's. A user's protocol is also hashed by the installed libraries that it uses, and by the
code and values that it refers to as they are in memory: a notebook has no file, and a module may
have been imported before its file was edited. Comments, docstrings and layout do not count.
"""

import hashlib
import importlib
import importlib.util
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from rayagents.agents.hints import annotation_texts
from rayagents.agents.imports import (
    RANDOM_STREAMS,
    Imports,
    attributes_used,
    enclosed,
    environment_read,
    instructions,
    is_ours,
    library_digest,
    package_of,
    referenced,
)
from rayagents.catalogue.digests import Definition, Digest, digest
from rayagents.catalogue.syntax import read_code
from rayagents.common import sources

_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_NOT_BEHAVIOUR = ("__doc__", "__firstlineno__", "__dataclass_fields__", "__module__")
_ANNOTATIONS = ("__annotate__", "__annotate_func__", "__annotations__", "__annotations_cache__")
"""Which of these a class has depends on who has looked, so their text is hashed instead."""
_ADDED_ON_DEMAND = ("__slotnames__", "_value2member_map_")


class Fingerprint:
    def __init__(
        self, function: Callable[..., Any], home: ModuleType | None, others: Sequence[ModuleType]
    ):
        self.user_modules: list[ModuleType] = []
        """The modules that a worker may lack, and that must travel with the protocol."""
        self.imports = Imports({}, {RANDOM_STREAMS: library_digest(RANDOM_STREAMS)}, {})
        self.reached: list[Any] = []
        """The objects in memory that it covers."""
        self._texts: set[str] = set()
        self._modules: set[ModuleType] = set()
        self._home_package = package_of(home.__name__ if home else function.__module__)
        for module in (home, *others):
            self._add_module(module)
        if all(map(is_ours, _homes(function))):  # its values all follow from its files
            own = function.__name__
        else:
            own, self.reached = self.digest(function)
            own += repr(sorted(self.imports.environment.items()))
            self._add_module(np)  # it may use any method of `rng`
            if hasattr(function, "state"):
                self.imports.libraries["numba"] = library_digest("numba")
        libraries = sorted(map(repr, self.imports.libraries.items()))
        self.version = _hash([_game_version(), own, *libraries, *sorted(self._texts)])[:10]

    def digest(self, value: Any) -> Digest:
        return digest(value, self._parts, self.is_users_code)

    def _add_module(self, module: ModuleType | None) -> None:
        if module is None or module in self._modules:
            return
        self._modules.add(module)
        package, path = package_of(module.__name__), _source(module)
        if is_ours(package):
            if source := sources.matching("toolkit/*", "protocols/*").get(path or Path()):
                self._add_source(source, is_ours)
        elif path and (is_users(module) or package == self._home_package):
            self.user_modules.append(module)
            self._add_source(path.read_bytes(), lambda _: True)
            for value in list(vars(module).values()):  # finds what relative imports brought in
                if isinstance(value, ModuleType):
                    self._add_module(value)
                elif isinstance(value, FunctionType | type):
                    self._add_module(sys.modules.get(value.__module__))
        elif package not in (*sys.stdlib_module_names, "__main__") and _is_installed(module):
            self.imports.libraries[package] = library_digest(package)

    def _add_source(self, source: bytes, follow: Callable[[str], bool]) -> None:
        text, imports = read_code(source)
        self._texts.add(text)
        if any(package_of(name) == "scipy" for name in imports):  # even if it is not loaded yet
            self.imports.libraries["scipy"] = library_digest("scipy")
        for name in filter(follow, imports):
            self._add_module(sys.modules.get(name))

    def _parts(self, value: Definition) -> Iterator[Any]:
        """What its behaviour follows from, besides the files and libraries that it adds."""
        if isinstance(value, ModuleType):
            self._add_module(value)
            yield value.__name__
            return
        yield value.__qualname__
        if not self.is_users_code(value):
            yield value.__module__
            if isinstance(value, FunctionType) and "<locals>" in value.__qualname__:
                yield enclosed(value)  # what a library's factory was given
        elif isinstance(value, type):
            members, ignored = vars(value).items(), _NOT_BEHAVIOUR + _ANNOTATIONS + _ADDED_ON_DEMAND
            # A `typing.Protocol` gives its subclass the plain `__init__` with its first instance.
            kept = {k: v for k, v in members if k not in ignored and v is not object.__init__}
            yield value.__bases__, kept
            yield annotation_texts(value)
        else:
            yield value.__code__, value.__defaults__, value.__kwdefaults__, vars(value)
            yield annotation_texts(value)
            yield from map(self._late_module, _imported_inside(value))
            yield (found := referenced(value))
            for module in found.values():
                yield from self._members(module, attributes_used(value.__code__))
            self.imports.environment.update(environment_read(value))

    def _members(self, module: Any, names: set[str]) -> Iterator[Any]:
        """For `helper.LIMIT`, and `package.helper.LIMIT`."""
        if isinstance(module, ModuleType) and (
            module in self.user_modules or _is_users_namespace(module)
        ):
            for name in sorted(names & vars(module).keys()):
                yield name, vars(module)[name]
                yield from self._members(vars(module)[name], names - {name})

    def _late_module(self, module: ModuleType) -> dict[str, Any]:
        """A module that is imported inside a function must be there wherever that is played."""
        self._add_module(module)
        if module not in self.user_modules and not _is_users_namespace(module):
            return {}
        self.imports.late_modules[module.__name__] = module
        return {name: value for name, value in vars(module).items() if not name.startswith("__")}

    def is_users_code(self, value: FunctionType | type) -> bool:
        modules = list(map(sys.modules.get, _homes(value)))
        for module in modules:
            self._add_module(module)
        return any(
            module is None or module.__name__ == "__main__" or module in self.user_modules
            for module in modules
        )


def _homes(value: Any) -> list[str]:
    """The modules that it comes from: two, if `functools.wraps` has given it another's name."""
    scope = value.__globals__ if isinstance(value, FunctionType) else {}
    return [value.__module__, scope.get("__name__", value.__module__)]


@cache
def _game_version() -> str:
    files = sources.matching(*sources.GAME_CODE).values()
    return _hash([read_code(source).text for source in files])


def _hash(parts: Sequence[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()


def _imported_inside(function: FunctionType) -> Iterator[ModuleType]:
    """Import now what the function would while it plays. If that fails, so will it, by name."""
    steps, names = list(instructions(function.__code__)), []
    for place, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            name = "." * steps[place - 2].argval + step.argval
            members = steps[place - 1].argval or ()
            names += [name, *(f"{name}{'.' if step.argval else ''}{member}" for member in members)]
        elif step.argval in ("import_module", "__import__"):
            following = steps[place + 1 : place + 3]
            names += [then.argval for then in following if then.opname == "LOAD_CONST"][:1]
    for name in names:
        with suppress(Exception):
            package = function.__globals__.get("__package__")
            parts = importlib.import_module(name, package).__name__.split(".")
            yield from (sys.modules[".".join(parts[: n + 1])] for n in range(len(parts)))


def is_users(module: ModuleType) -> bool:
    """Whether it is from a file of the user's own, rather than an installed library or ours."""
    if _is_users_namespace(module):
        return True
    return bool(_source(module)) and not is_ours(module.__name__) and not _is_installed(module)


def _is_users_namespace(module: ModuleType) -> bool:
    """A folder of the user's with no `__init__.py`."""
    spec = getattr(module, "__spec__", None)
    is_folder = spec and spec.submodule_search_locations is not None and not spec.origin
    return bool(is_folder and _paths(module)) and not _is_installed(module)


def _is_installed(module: ModuleType) -> bool:
    return any(
        {"site-packages", "dist-packages"} & set(path.parts)
        or any(map(path.is_relative_to, _LIBRARIES))
        for path in _paths(module)
    )


def _paths(module: ModuleType) -> list[Path]:
    file = vars(module).get("__file__")
    return list(map(Path, [file] if file else vars(module).get("__path__", ())))


def _source(module: ModuleType) -> Path | None:
    path = Path(getattr(module, "__file__", None) or "")
    return path if path.suffix == ".py" and module.__name__ != "__main__" else None
