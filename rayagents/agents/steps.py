"""Compiling a policy's step, and driving it through one-round plans."""

import textwrap
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError
from numba.extending import register_jitable

from rayagents.agents.checks import Fault
from rayagents.catalogue.protocol import Protocol
from rayagents.catalogue.versions import referenced
from rayagents.jit import KERNEL_OPTIONS, STREAM, compiled_for, entry
from rayagents.plan import Plan, Stage, hold
from rayagents.toolkit.definition import Steps

HINT = "`arms` is an array of records, and `uniform_below(n, rng)` picks one of n"

_compiled: dict[tuple[str, str], Any] = {}


def compiled_step(protocol: Protocol) -> Any:
    """The step as machine code. Users' steps check their indices, and are never cached on disk."""
    key = (protocol.name, protocol.version)
    if key not in _compiled:
        assert protocol.layout
        me, arm = map(numba.from_dtype, protocol.layout.dtypes)
        step = protocol.function
        _admit_callees(step)
        if _is_ours(step):
            dispatcher: Any = entry(step, _nrt=False)
        else:
            dispatcher = numba.njit(boundscheck=True)(step)
        try:
            compiled_for(dispatcher, numba.int64(me, arm[::1], STREAM))
        except KeyError as error:  # Numba's word for a field that does not exist
            where = "knows_players=True" if error.args == ("players",) else "memory or per_arm"
            raise fault_in(protocol, f"uses the field {error} without {where} in @policy") from None
        except NumbaError as error:
            lines = [line.strip() for line in str(error).split("File ")[0].splitlines()]
            reason = textwrap.shorten(" ".join(lines[1:]), 110, placeholder="…")
            raise fault_in(protocol, f"does not compile: {reason} ({HINT})", error) from None
        dispatcher.disable_compile()
        _compiled[key] = dispatcher
    return _compiled[key]


def _is_ours(function: Callable[..., Any]) -> bool:
    return function.__module__.startswith("rayagents.")


@cache
def _admit(function: Callable[..., Any]) -> None:
    register_jitable(**(KERNEL_OPTIONS if _is_ours(function) else {"boundscheck": True}))(function)


def _admit_callees(step: Any) -> None:
    """Let compiled code call the plain functions that the step calls, however deep."""
    waiting, seen = [step], {step}
    while waiting:
        for value in referenced(waiting.pop()).values():
            if isinstance(value, FunctionType) and value not in seen:
                seen.add(value)
                waiting.append(value)
                _admit(value)


def fault_in(protocol: Protocol, problem: str, error: Exception | None = None) -> Fault:
    """Compiled code keeps no lines, so unless the compiler names one, blame the step's first."""
    code = protocol.function.__code__
    place = getattr(error, "loc", None)
    if place and place.filename == code.co_filename:
        return Fault(code.co_filename, place.line, problem)
    return Fault(code.co_filename, code.co_firstlineno, problem)


def bad_step(protocol: Protocol, arm: int, arms: int, stage: int) -> Fault | None:
    if not 0 <= arm < arms:
        return fault_in(protocol, f"pulled arm {arm}, but the arms are 0 to {arms - 1}")
    return None if 0 <= stage < len(Stage) else fault_in(protocol, f"set its stage to {stage}")


def as_plans(
    protocol: Protocol, arms: int, horizon: int, rng: np.random.Generator, players: int = 0
) -> Steps[None]:
    assert protocol.layout
    step = compiled_step(protocol)
    selves, memories = protocol.layout.fresh(1, protocol.options, arms, horizon, players)
    me, memory = selves[0], memories[0]
    for played in range(1, horizon + 1):
        try:
            arm = step(me, memory, rng)
        except Exception as error:
            raise fault_in(protocol, f"raised {type(error).__name__}: {error}") from None
        if fault := bad_step(protocol, arm, arms, me["stage"]):
            raise fault
        pull = hold(arm, 1, listen=True, sends=bool(me["sending"]))
        rank, counted = int(me["rank"]), int(me["counted"])
        feedback = yield Plan(Stage(me["stage"]), pull, rewards=True, rank=rank, players=counted)
        me["round"], me["arm"] = played, arm
        me["collided"], me["reward"] = feedback.collisions[0], feedback.rewards[arm]
