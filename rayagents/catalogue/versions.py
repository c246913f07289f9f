"""A protocol's version: a hash of the code that decides how it plays.

That is the source of its own file and of every file it draws on, among the user's and our
protocols'. A user's is also hashed by the code and values that it refers to as they are in memory:
a notebook has no file, and a module may have been imported before its file was edited. Comments,
docstrings and layout do not count.
"""

import ast
import dis
import hashlib
import pickle
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from rayagents.common.sources import PACKAGE
from rayagents.game.outcome import RULES_VERSION

_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_NOT_BEHAVIOUR = ("__doc__", "__firstlineno__", "__dataclass_fields__", "__module__")
_PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic, range)


class Fingerprint:
    def __init__(self, function: Callable[..., Any], home: ModuleType | None, *others: ModuleType):
        self.user_modules: list[ModuleType] = []
        """The modules that a worker may lack, and that must travel with the protocol."""
        self._texts: set[str] = set()
        self._seen: dict[int, object] = {}
        self._home_package = _package(home.__name__) if home else None
        for module in (home, *others):
            self._add_module(module)
        # A built-in's values all follow from its files; a user's may come from anywhere.
        own = function.__name__ if _is_ours(function.__module__) else self._describe(function)
        parts = [str(RULES_VERSION), own, *sorted(self._texts)]
        self.version = hashlib.sha256("\0".join(parts).encode()).hexdigest()[:10]

    def _first_visit(self, thing: object) -> bool:
        new = id(thing) not in self._seen
        self._seen[id(thing)] = thing
        return new

    def _counts(self, module: ModuleType) -> bool:
        path = _source(module)
        if path and _is_ours(module.__name__):
            return path.parent in (PACKAGE / "protocols", PACKAGE / "toolkit")
        return is_users(module) or bool(path and _package(module.__name__) == self._home_package)

    def _add_module(self, module: ModuleType | None) -> None:
        if module is None or not self._counts(module) or not self._first_visit(module):
            return
        text, imports = _read(Path(str(module.__file__)).read_bytes())
        self._texts.add(text)
        if not _is_ours(module.__name__):
            self.user_modules.append(module)
        for name in imports:
            self._add_module(sys.modules.get(name))
        for value in list(vars(module).values()):  # finds what relative imports brought in
            if isinstance(value, ModuleType) and not _is_ours(module.__name__):
                self._add_module(value)
            elif isinstance(value, FunctionType | type):
                self._add_module(sys.modules.get(value.__module__))

    def _describe(self, value: Any) -> str:
        """A text that changes whenever the behaviour of `value` may."""
        if isinstance(value, _PLAIN):
            return repr(value)
        if isinstance(value, np.ndarray):
            data = (
                value.tolist()
                if value.dtype.hasobject
                else hashlib.sha256(value.tobytes()).digest()
            )
            return self._describe([value.shape, str(value.dtype), data])
        if isinstance(value, tuple | list):
            return repr([self._describe(item) for item in value])
        if isinstance(value, set | frozenset):
            return repr(sorted(map(self._describe, value)))
        if isinstance(value, dict):
            return self._describe(list(value.items()))
        if isinstance(value, CodeType):
            return self._describe([(i.opname, i.argval) for i in dis.get_instructions(value)])
        if isinstance(value, ModuleType):
            self._add_module(value)
            return value.__name__ if value.__name__ in sys.modules else ""
        if isinstance(value, partial):
            return self._describe([value.func, value.args, value.keywords])
        if isinstance(value, staticmethod | classmethod):
            return self._describe(value.__func__)
        if isinstance(value, property):
            return self._describe(value.fget)
        name = getattr(value, "__qualname__", type(value).__qualname__)
        return self._describe([name, *self._parts(value)]) if self._first_visit(value) else name

    def _parts(self, value: Any) -> Iterator[Any]:
        if not isinstance(value, FunctionType | type):
            yield type(value)
            if wrapped := getattr(value, "__wrapped__", None):
                yield wrapped
                return
            # Any other object is what it pickles to. One that cannot be has only its type.
            with suppress(TypeError, pickle.PicklingError):
                state = value.__reduce_ex__(2)
                yield [list(part) if isinstance(part, Iterator) else part for part in state]
        elif not self._is_users(value):
            return
        elif isinstance(value, type):
            members = vars(value).items()
            yield value.__bases__, {k: v for k, v in members if k not in _NOT_BEHAVIOUR}
        else:
            yield value.__code__, value.__defaults__, value.__kwdefaults__, vars(value)
            yield (found := referenced(value))
            names = list(_names(value.__code__, "LOAD_ATTR", "LOAD_METHOD"))
            for module in found.values():  # for `helper.LIMIT`
                if any(module is users for users in self.user_modules):
                    yield {name: vars(module)[name] for name in names if name in vars(module)}

    def _is_users(self, value: FunctionType | type) -> bool:
        module = sys.modules.get(value.__module__)
        self._add_module(module)
        return module is None or module.__name__ == "__main__" or module in self.user_modules


def referenced(function: FunctionType) -> dict[str, Any]:
    """The global and enclosing values that a function, or one nested in it, refers to."""
    code, scope = function.__code__, function.__globals__
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    found = {name: scope[name] for name in _names(code, "LOAD_GLOBAL") if name in scope}
    return found | {name: cell.cell_contents for name, cell in cells}


def _names(code: CodeType, *operations: str) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in operations)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant, *operations)


def is_users(module: ModuleType) -> bool:
    """Whether it is from a file of the user's own, rather than an installed library or ours."""
    path = _source(module)
    if not path or _is_ours(module.__name__):
        return False
    return "site-packages" not in path.parts and not any(map(path.is_relative_to, _LIBRARIES))


def _source(module: ModuleType) -> Path | None:
    path = Path(getattr(module, "__file__", None) or "")
    return path if path.suffix == ".py" and module.__name__ != "__main__" else None


def _package(module: str) -> str:
    return module.partition(".")[0]


def _is_ours(module: str) -> bool:
    return _package(module) == "rayagents"


def _is_docstring(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


@cache
def _read(source: bytes) -> tuple[str, list[str]]:
    """A module's code without its comments and docstrings, and the modules that it imports."""
    tree, imports = ast.parse(source), []
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [line for line in body if not _is_docstring(line)]
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            imports.append(node.module)
    return ast.unparse(tree), imports
