"""How a policy that reacts every round declares itself.

A policy is a function `step(me, arms, rng)` that returns the arm to pull next. `me` is a record
and `arms` holds a record for each arm; they start at zero, and are all that the agent remembers.
The engine compiles the step, and any plain function that it calls, with Numba.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayagents.plan import Stage
from rayagents.toolkit.definition import Function, protocol

TOLD = {
    "round": int,  # rounds played so far
    "arm": int,  # the last arm pulled; -1 at first
    "collided": bool,
    "reward": float,  # 0 on a collision, unless the policy senses draws
    "horizon": int,
}
"""The fields of `me` that the engine fills in. A policy that knows M has `players` too."""

LABELS = {"stage": int, "sending": bool, "rank": int, "counted": int}
"""The fields of `me` that a step may set for the ledger. `counted` is its own view of M."""


@dataclass(frozen=True)
class PolicyState:
    """The records that a policy has declared."""

    memory: Mapping[str, type]
    per_arm: Mapping[str, type]
    options: Mapping[str, float | tuple[str, ...]]
    """Each is a default, or choices with the default first. `me` holds a choice's position."""
    knows_players: bool

    @cached_property
    def dtypes(self) -> tuple[np.dtype[Any], np.dtype[Any]]:
        options = {
            name: int if isinstance(default, tuple) else type(default)
            for name, default in self.options.items()
        }
        told = TOLD | ({"players": int} if self.knows_players else {})
        me = [*told.items(), *LABELS.items(), *options.items(), *self.memory.items()]
        per_arm = self.per_arm or {"unused": bool}
        return np.dtype(me, align=True), np.dtype(list(per_arm.items()), align=True)

    def fresh(
        self, agents: int, options: Mapping[str, Any], arms: int, horizon: int, players: int = 0
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """The starting state of so many agents, a row each."""
        me = np.zeros(agents, self.dtypes[0])
        me["arm"], me["rank"], me["stage"] = -1, -1, Stage.EXPLORE
        me["horizon"] = horizon
        if self.knows_players:
            me["players"] = players
        for name, default in self.options.items():
            value = options[name]
            me[name] = default.index(value) if isinstance(default, tuple) else value
        return me, np.zeros((agents, arms), self.dtypes[1])


def policy(
    *,
    memory: Mapping[str, type] | None = None,
    per_arm: Mapping[str, type] | None = None,
    options: Mapping[str, float | tuple[str, ...]] | None = None,
    knows_players: bool = False,
    **traits: Any,
) -> Callable[[Function], Function]:
    """Declare a step function's `PolicyState` and its `Traits`."""

    def declare(step: Function) -> Function:
        state = PolicyState(memory or {}, per_arm or {}, options or {}, knows_players)
        step.state = state  # type: ignore[attr-defined]
        return protocol(commits=False, **traits)(step)

    return declare


def uniform_below(count: int, rng: np.random.Generator) -> int:
    """A uniform whole number in [0, count). Compiled, it is far quicker than `rng.integers`."""
    return int(rng.random() * count)
