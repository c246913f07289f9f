"""What a protocol's code draws on, and making sure that a process has just that."""

import dis
import hashlib
import importlib.metadata
import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from itertools import pairwise
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from rayagents.errors import ProtocolError

RANDOM_STREAMS = "NumPy's random streams"
KNOWN_BY_RELEASE = ("numba", "numpy", "ray", "scipy")
"""Libraries that are large, and that nobody edits in place."""
REPLACED_BY_RAY = ("colorama", "psutil")
"""Its workers import its own copies of these, so they cannot be held to the driver's."""
_LOADS_IN_A_CLASS = ("LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")


class Imports(NamedTuple):
    late_modules: dict[str, ModuleType]
    """The user's modules that it imports while it plays, as they were when it got its version."""
    libraries: dict[str, str]
    """The `library_digest` of each installed package that it uses."""
    environment: dict[str, str | None]
    """The variables that it reads while it plays."""

    def provide(self) -> None:
        for name, digest in self.libraries.items():
            if library_digest(name) != digest:
                raise ProtocolError(
                    f"A worker has another version of {name} than the driver, which could change "
                    "results. Install the same on every node, and restart Python after an edit."
                )
        for name, value in self.environment.items():
            if os.environ.get(name) != value:
                raise ProtocolError(
                    f"A worker has another value of ${name} than the driver, which could change "
                    "results. Make it an option of the protocol, or read it outside any function."
                )
        sys.modules.update(self.late_modules)


@cache
def library_digest(name: str) -> str:
    if name == RANDOM_STREAMS:
        return _random_streams()
    if name in REPLACED_BY_RAY:
        return "any"
    if name in KNOWN_BY_RELEASE:
        return ".".join(importlib.metadata.version(name).split(".")[:2])
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:  # it has put an object of its own in `sys.modules`
        spec = PathFinder.find_spec(name)
    if not spec:
        return "missing"
    folders = map(Path, spec.submodule_search_locations or ())
    paths = sorted(path for folder in folders for path in folder.rglob("*.py"))
    files = [path for path in paths or [Path(spec.origin or "")] if path.is_file()]
    return hashlib.sha256(b"\0".join(map(Path.read_bytes, files))).hexdigest()


def _random_streams() -> str:
    """NumPy may change a sampler in any release. These are all that we use, so our own protocols
    keep their versions until one of them does change."""
    rng = np.random.default_rng(2**100)
    draws = [rng.random(99), rng.integers(7, size=99), rng.permutation(99)]
    draws += [rng.standard_normal(999), rng.beta(np.arange(1, 99), 5)]
    # Single precision, as the last bit of a logarithm differs between platforms.
    return hashlib.sha256(np.concatenate(draws).astype(np.float32).tobytes()).hexdigest()


def package_of(module: str | None) -> str:
    return (module or "").partition(".")[0]


def is_ours(module: str | None) -> bool:
    return package_of(module) == "rayagents"


def referenced(function: FunctionType) -> dict[str, Any]:
    """The global and enclosing values that a function, or one nested in it, refers to."""
    return globals_read(function) | enclosed(function)


def globals_read(function: FunctionType) -> dict[str, Any]:
    found, scope = {}, function.__globals__
    for step in instructions(function.__code__):
        # The body of every class reads its module's name, which decides nothing.
        in_class = step.opname in _LOADS_IN_A_CLASS and step.argval != "__name__"
        if (in_class or step.opname == "LOAD_GLOBAL") and step.argval in scope:
            found[step.argval] = scope[step.argval]
    return found


def enclosed(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it was never assigned
            found[name] = cell.cell_contents
    return found


def environment_read(function: FunctionType) -> dict[str, str | None]:
    """If it uses the environment, each of its texts may name a variable, unless it assigns that."""
    steps = list(instructions(function.__code__))
    if not any(step.argval in ("environ", "getenv") for step in steps):
        return {}
    texts = list(referenced(function).values())
    for step, following in pairwise(steps):
        if step.opname == "LOAD_CONST" and following.opname != "STORE_SUBSCR":
            texts.append(step.argval)
    texts += [text for group in texts if type(group) in (tuple, list) for text in group]
    return {text: os.getenv(text) for text in texts if type(text) is str and text.isidentifier()}


def attributes_used(code: CodeType) -> set[str]:
    return {step.argval for step in instructions(code) if step.opname == "LOAD_ATTR"}


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Of the code, and of the functions nested in it."""
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from instructions(constant)
