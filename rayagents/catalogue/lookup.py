"""Finding the protocol that a spec names: built in, in a file, in a module, or a function."""

import importlib
import inspect
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from rayagents import protocols
from rayagents.catalogue.options import options_of, read_options
from rayagents.catalogue.protocol import Protocol, traits_of
from rayagents.catalogue.versions import Fingerprint, is_users
from rayagents.errors import BadInput, unknown
from rayagents.toolkit import doubling

Function = Callable[..., Any]

_FILE = re.compile(r"(?P<where>.+?\.py)(:(?P<name>[^:]*))?(:(?P<options>.*))?")
_MODULE = re.compile(r"(?P<where>\w+(\.\w+)*):(?P<name>\w+)(:(?P<options>.*))?")


_brought_in: list[str] = []
"""The user's modules that the last protocol file was the first to import."""


@cache
def built_in() -> dict[str, Function]:
    """Every declared protocol in `rayagents.protocols`, by name."""
    found = {}
    for module in pkgutil.iter_modules(protocols.__path__, f"{protocols.__name__}."):
        for function in vars(importlib.import_module(module.name)).values():
            if isinstance(function, FunctionType) and hasattr(function, "traits"):
                found[traits_of(function).name or function.__name__.replace("_", "-")] = function
    return dict(sorted(found.items()))


def find_protocol(spec: str | Function | Protocol) -> Protocol:
    if isinstance(spec, Protocol):
        return spec
    if callable(spec):
        return _from_function(spec)
    text = str(spec).strip()
    name, _, options = text.partition(":")
    if (plain := name.strip().lower().replace("_", "-")) in built_in():
        return _built_in(plain, options)
    if match := _FILE.fullmatch(text):
        path = Path(match["where"]).expanduser().resolve()
        return _from_module(_load_file(path), path.name, str(path), match)
    if match := _MODULE.fullmatch(text):
        with _loading(match["where"], Path.cwd()):
            module = importlib.import_module(match["where"])
        return _from_module(module, match["where"], match["where"], match)
    raise unknown("protocol", name, built_in())


@cache
def _built_in(name: str, options: str) -> Protocol:
    function = built_in()[name]
    return _choose(function, sys.modules[function.__module__], name, name, options)


def _from_function(function: Function) -> Protocol:
    options: dict[str, Any] = {}
    if isinstance(function, partial):
        if function.args:
            raise BadInput("Give a protocol's options to functools.partial by keyword.")
        options, function = function.keywords, function.func
    if not inspect.isfunction(function):
        raise BadInput(f"A protocol must be a function, and {function!r} is not.")
    for name, known in built_in().items():
        if function is known:
            return _choose(function, sys.modules[function.__module__], name, name, options)
    return _choose(function, None, function.__name__, None, options)


def _from_module(module: ModuleType, short: str, full: str, match: re.Match[str]) -> Protocol:
    functions = {name: value for name, value in vars(module).items() if inspect.isfunction(value)}
    name = (match["name"] or "").strip()
    if not name:
        raise BadInput(f"Name the protocol in {short}, as in {match['where']}:NAME.")
    if name not in functions:
        raise unknown(f"protocol in {short}", name, functions)
    return _choose(
        functions[name], module, f"{short}:{name}", f"{full}:{name}", match["options"] or ""
    )


def _choose(
    function: Function,
    module: ModuleType | None,
    name: str,
    locator: str | None,
    given: str | dict[str, Any],
) -> Protocol:
    traits, options = traits_of(function), options_of(function)
    name = traits.name or name
    if built_in().get(name, function) is not function:
        raise BadInput(f"{name} is the name of a built-in protocol. Give yours another.")
    values = read_options(name, options, given)
    if traits.check_options:
        try:
            traits.check_options(**{key: values[key] for key in values if key != "anytime"})
        except ValueError as error:
            raise BadInput(f"Bad options for {name}: {error}.") from None
    changed = tuple(key for key in values if values[key] != options[key].default)
    fingerprint = Fingerprint(function, module, *[doubling] * bool(values.get("anytime")))
    for users in fingerprint.user_modules:
        if sys.modules.get(users.__name__) is users:
            cloudpickle.register_pickle_by_value(users)
    return Protocol(function, name, fingerprint.version, values, changed, locator)


def _load_file(path: Path) -> ModuleType:
    """Run the file afresh, and what it imports, so that no cache hides an edit."""
    if not path.is_file():
        raise BadInput(f"There is no protocol file at {path}.")
    module = ModuleType(f"_protocol_{path.stem}".replace(".", "_"))
    module.__file__ = str(path)
    while _brought_in:
        sys.modules.pop(_brought_in.pop(), None)
    sys.modules[module.__name__], before = module, set(sys.modules)
    with _loading(str(path), path.parent):
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    _brought_in.extend(name for name in sys.modules.keys() - before if is_users(sys.modules[name]))
    return module


@contextmanager
def _loading(what: str, folder: Path) -> Iterator[None]:
    """Let the user's code import its neighbours, and turn its failure into a sentence."""
    sys.path.insert(0, str(folder))
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == what]
        where = f", line {lines[-1]}" if lines else ""
        raise BadInput(f"Cannot load {what}{where}: {type(error).__name__}: {error}.") from None
    finally:
        sys.path.remove(str(folder))
