"""Compiling a policy's step, with the plain functions that it calls."""

import textwrap
from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from click import unstyle
from numba.extending import overload, register_jitable

from rayagents.agents.imports import attributes_used, is_ours, package_of, referenced
from rayagents.agents.policies import PolicyRunner
from rayagents.agents.runner import Fault
from rayagents.agents.watchdog import Stuck, WatchedThread, stuck_for
from rayagents.jit import compile_for, entry
from rayagents.jit.numba_private import (
    KERNEL_OPTIONS,
    NO_REFERENCE_COUNTING,
    STREAM,
    NumbaError,
    store_float,
)
from rayagents.plan import Stage
from rayagents.toolkit.metrics import MAX_METRICS, record
from rayagents.toolkit.story import note

HINT = "`arms` is an array of records, and `uniform_below(n, rng)` picks one of n"
KNOWN_TO_NUMBA = ("cmath", "heapq", "math", "numba", "numpy", "operator", "random")

_compiled: dict[tuple[str, str, bool], CompiledStep] = {}


def compile_step(runner: PolicyRunner, version: str, traced: bool) -> CompiledStep:
    """A step that takes notes is compiled again for a trace, and only then do they cost time."""
    name = runner.function.__qualname__
    plain = _compiled.get((name, version, False))
    if plain and not (traced and plain.takes_notes):
        return plain
    if (name, version, traced) not in _compiled:
        _compiled[name, version, traced] = CompiledStep(runner, version, traced)
    return _compiled[name, version, traced]


class CompiledStep:
    """Users' steps check their indices, are watched, and are never cached on disk."""

    def __init__(self, runner: PolicyRunner, version: str, traced: bool):
        self.state, self.takes_notes = runner.state, False
        self.metric_names: list[str] = []
        self._recorded = np.full(MAX_METRICS, np.nan)
        self._code, self._patience = runner.function.__code__, runner.traits.patience
        self._ours, self._traced = is_ours(runner.function.__module__), traced
        self._copies: dict[Any, Any] = {}
        self._thread: WatchedThread | None = None

        step = self._copy(runner.function)
        if self._ours and not (record in self._copies or (traced and self.takes_notes)):
            self.function = entry(step, version, **NO_REFERENCE_COUNTING)
        else:
            self.function = numba.njit(boundscheck=True, nogil=True)(step)
        me, arm = map(numba.from_dtype, self.state.dtypes)
        signature = numba.int64(me, arm[::1], STREAM)
        if runner.traits.centralised:
            signature = numba.void(me[::1], arm[::1], STREAM)
        try:
            compile_for(self.function, signature)
        except KeyError as error:  # Numba's word for a field that does not exist
            declarations = {"players": "knows_players=True", "entry": "shared_clock=True"}
            where = declarations.get(error.args[0], "memory or per_arm")
            raise self._fault(f"uses the field {error} without {where} in @policy") from None
        except NumbaError as error:
            text = unstyle(str(error))  # Numba colours it wherever Ray has brought colorama
            lines = [line.strip() for line in text.split("File ")[0].splitlines()]
            reason = textwrap.shorten(" ".join(lines[1:]), 110, placeholder="…")
            raise self._fault(f"does not compile: {reason} ({HINT})", error) from None
        except Exception as error:  # syntax that Numba does not know
            reason = textwrap.shorten(unstyle(str(error)), 110, placeholder="…")
            raise self._fault(f"does not compile: {reason}") from None
        self.function.disable_compile()
        self.just_recorded = self._recorded[: len(self.metric_names)]
        """By `metric_names`, what the step has recorded since this was last cleared to NaN."""

    def run(self, play: Callable[[], Any], progress: Callable[[], object]) -> Any:
        """Call code that calls the step. `progress` changes for as long as that is not stuck."""
        try:
            if self._ours and not self.metric_names:
                return play()
            # One thread also keeps games in several from mixing up what they record.
            if not (self._thread and self._thread.is_alive()):
                self._thread = WatchedThread()
            return self._thread.run(play, progress, self._patience)
        except Stuck:
            self._thread = None
            raise self._fault(stuck_for(self._patience)) from None
        except Exception as error:
            self.just_recorded[:] = np.nan
            raise self._fault(f"raised {type(error).__name__}: {error}") from None

    def check(self, arm: int, arms: int, stage: int) -> None:
        if not 0 <= arm < arms:
            raise self._fault(f"pulled arm {arm}, but the arms are 0 to {arms - 1}")
        if not 0 <= stage < len(Stage):
            raise self._fault(f"set its stage to {stage}")

    def _fault(self, problem: str, error: Exception | None = None) -> Fault:
        """Compiled code keeps no lines, so unless the compiler names one, blame the first."""
        file, place = self._code.co_filename, getattr(error, "loc", None)
        named = place and place.filename == file
        return Fault(file, place.line if place and named else self._code.co_firstlineno, problem)

    def _copy(self, function: Any) -> FunctionType:
        """A function whose callees are compiled afresh. Numba freezes the globals of a function
        that it has once compiled, which would hide an edit made in a notebook."""
        code, scope = function.__code__, dict(function.__globals__)
        cells = {name: CellType() for name in code.co_freevars}
        copy = FunctionType(code, scope, None, function.__defaults__, tuple(cells.values()))
        copy.__kwdefaults__, self._copies[function] = function.__kwdefaults__, copy
        for name, value in referenced(function).items():
            value = self._compilable(value, attributes_used(code))
            if name in cells:
                cells[name].cell_contents = value
            else:
                scope[name] = value
        return copy

    def _compilable(self, value: Any, attributes: set[str]) -> Any:
        if isinstance(value, ModuleType) and package_of(value.__name__) not in KNOWN_TO_NUMBA:
            module = ModuleType(value.__name__)
            for name in attributes & vars(value).keys():
                setattr(module, name, self._compilable(vars(value)[name], attributes - {name}))
            return module
        if not isinstance(value, FunctionType) or package_of(value.__module__) in KNOWN_TO_NUMBA:
            return value
        if value not in self._copies:
            if value is record:
                self._copies[record] = _compiled_record(self.metric_names, self._recorded)
            elif value is note:
                self._copies[note], self.takes_notes = _compiled_note(self._traced), True
            else:
                options = KERNEL_OPTIONS if is_ours(value.__module__) else {"boundscheck": True}
                register_jitable(**options)(self._copy(value))
        return self._copies[value]


def _compiled_record(names: list[str], values: Any) -> Any:
    """Each name gets its place in `values` as it is compiled, so recording is a single store."""

    def record(name: str, value: float) -> None: ...

    @overload(record, prefer_literal=True, strict=False)  # type: ignore[untyped-decorator]
    def _(name: Any, value: Any) -> Any:
        if not (text := getattr(name, "literal_value", None)) or len(names) == len(values):
            return None
        if text not in names:
            names.append(text)
        address = values[names.index(text) :].ctypes.data

        def store(name: str, value: float) -> None:
            if value == value:  # not NaN
                store_float(address, np.float64(value))

        return store

    return record


def _compiled_note(traced: bool) -> Any:
    def tell(text: str, *values: Any) -> None:
        with numba.objmode():
            note(text, *values)

    def ignore(text: str, *values: Any) -> None:
        pass

    return numba.njit(tell if traced else ignore)
