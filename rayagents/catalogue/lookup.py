"""Finding the protocol that a spec names: built in, in a file, in a module, or a function."""

import importlib
import inspect
import re
import sys
import threading
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakSet

import cloudpickle

from rayagents.agents.runner import own_options
from rayagents.catalogue.built_in import Function, built_in
from rayagents.catalogue.options import option_values
from rayagents.catalogue.protocol import Protocol, runner_for
from rayagents.catalogue.stale_helpers import refresh_helpers
from rayagents.catalogue.versions import Fingerprint, is_users
from rayagents.common.files import read_path
from rayagents.errors import BadInput, unknown
from rayagents.toolkit import doubling

_FILE = re.compile(r"(?P<where>.+?\.py)(:(?P<name>[^:]*))?(:(?P<options>.*))?", re.DOTALL)
_MODULE = re.compile(r"(?P<where>\w+(\.\w+)*):(?P<name>\w+)(:(?P<options>.*))?")

_brought_in: WeakSet[ModuleType] = WeakSet()
"""The user's modules that a protocol's file was the first to import."""
_handed_over: deque[Protocol] = deque(maxlen=256)
_one_at_a_time = threading.RLock()
"""Loading a user's code changes `sys.path` and `sys.modules` for a while."""


def find_protocol(spec: str | Function | Protocol) -> Protocol:
    if isinstance(spec, Protocol):
        return spec
    with _one_at_a_time:
        if not callable(spec):
            return _from_text(str(spec).strip())
        _handed_over.append(protocol := _from_function(spec))
        return protocol


def handed_over(name: str, version: str) -> Protocol | None:
    """A function that this process was lately given, as from a notebook, which has no file."""
    return next((p for p in _handed_over if (str(p), p.version) == (name, version)), None)


def _from_text(text: str) -> Protocol:
    name, _, options = text.partition(":")
    if (plain := name.strip().lower().replace("_", "-")) in built_in():
        return _built_in(plain, options)
    if match := _FILE.fullmatch(text):
        path = read_path(match["where"], "A protocol's file", "file").resolve()
        with _importing_afresh(), _importing_from(path.parent):
            return _from_module(_load_file(path), path.name, str(path), match)
    if match := _MODULE.fullmatch(text):
        with _importing_from(Path.cwd()):
            with _loading(match["where"]):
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
    runner = runner_for(function)
    traits, options = runner.traits, runner.options
    name = traits.name or name
    if built_in().get(name, function) is not function:
        raise BadInput(f"{name} is the name of a built-in protocol. Give yours another.")
    if traits.centralised and runner.plans_ahead:
        raise BadInput(f"{name} plans ahead, and only a policy can be centralised.")
    values = option_values(name, options, given)
    if traits.check_options:
        try:
            traits.check_options(**own_options(values))
        except ValueError as error:
            raise BadInput(f"Bad options for {name}: {error}.") from None
    changed = tuple(key for key in values if not options[key].is_default(values[key]))
    fingerprint = Fingerprint(function, module, [doubling] if values.get("anytime") else [])
    refresh_helpers(function, fingerprint)
    for users in fingerprint.user_modules:
        if sys.modules.get(users.__name__) is users:
            cloudpickle.register_pickle_by_value(users)
    return Protocol(
        runner, name, fingerprint.version, fingerprint.imports, values, changed, locator
    )


def _load_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise BadInput(f"There is no protocol file at {path}.")
    module = ModuleType(f"_protocol_{path.stem}".replace(".", "_"))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    with _loading(str(path)):
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


@contextmanager
def _importing_afresh() -> Iterator[None]:
    """Forget what protocols' files have imported, so that no cache hides an edit."""
    for module in list(_brought_in):
        if sys.modules.get(module.__name__) is module:
            del sys.modules[module.__name__]
    importlib.invalidate_caches()
    # Python would trust its bytecode after an edit that keeps a file's size, within the second.
    before, bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.dont_write_bytecode = bytecode
        _brought_in.update(
            filter(is_users, map(sys.modules.__getitem__, set(sys.modules) - before))
        )


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let the user's code import its neighbours."""
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


@contextmanager
def _loading(what: str) -> Iterator[None]:
    """Turn a failure of the user's code into a sentence."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == what]
        where = f", line {lines[-1]}" if lines else ""
        raise BadInput(f"Cannot load {what}{where}: {type(error).__name__}: {error}.") from None
