"""How a policy that reacts every round declares itself.

A policy is a function `step(me, arms, rng)` that returns the arm to pull next. `me` is a record
and `arms` holds a record for each arm; they start at zero, and are all that the agent remembers.
The engine compiles the step, and any plain function that it calls, with Numba.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayagents.plan import Stage
from rayagents.toolkit.definition import protocol

TOLD = {
    "round": int,  # rounds played so far
    "arm": int,  # the last arm pulled; -1 at first
    "collided": bool,
    "reward": float,  # 0 on a collision, unless the policy senses draws
    "horizon": int,  # what was left of T when it entered
}
"""The fields of `me` that the engine fills in. A policy that knows M has `players` too, and one on
the shared clock has `entry`."""

LABELS = {"stage": int, "sending": bool, "rank": int, "counted": int, "for_good": bool}
"""The fields of `me` that a step may set for the ledger. `counted` is its own view of M, and
`for_good` commits it to the arm that it returns, after which it is not called again."""


@dataclass(frozen=True)
class PolicyState:
    """The records that a policy has declared."""

    memory: Mapping[str, type]
    per_arm: Mapping[str, type]
    options: Mapping[str, float | tuple[str, ...]]
    """Each is a default, or choices with the default first. `me` holds a choice's position."""
    knows_players: bool
    shared_clock: bool

    @property
    def dtypes(self) -> tuple[np.dtype[Any], np.dtype[Any]]:
        """Not cached, as all that this object holds is hashed into the policy's version."""
        options = {
            name: int if isinstance(default, tuple) else type(default)
            for name, default in self.options.items()
        }
        told = TOLD | ({"players": int} if self.knows_players else {})
        told |= {"entry": int} if self.shared_clock else {}
        me = [*told.items(), *LABELS.items(), *options.items(), *self.memory.items()]
        per_arm = self.per_arm or {"unused": bool}
        return np.dtype(me, align=True), np.dtype(list(per_arm.items()), align=True)

    def fresh(
        self, options: Mapping[str, Any], arms: int, **told: int
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """The starting state of an agent, as arrays of one row."""
        own, per_arm = self.dtypes
        me = np.zeros(1, own)
        me["arm"], me["rank"], me["stage"] = -1, -1, Stage.EXPLORE
        for name, number in told.items():
            me[name] = number
        for name, default in self.options.items():
            value = options[name]
            me[name] = default.index(value) if isinstance(default, tuple) else value
        return me, np.zeros((1, arms), per_arm)


def policy[Function: Callable[..., Any]](
    *,
    memory: Mapping[str, type] | None = None,
    per_arm: Mapping[str, type] | None = None,
    options: Mapping[str, float | tuple[str, ...]] | None = None,
    knows_players: bool = False,
    **traits: Any,
) -> Callable[[Function], Function]:
    """Declare a step function's `PolicyState` and its `Traits`."""

    def declare(step: Function) -> Function:
        state = PolicyState(
            memory or {},
            per_arm or {},
            options or {},
            knows_players,
            bool(traits.get("shared_clock")),
        )
        step.state = state  # type: ignore[attr-defined]
        return protocol(**{"commits": False, **traits})(step)

    return declare


def uniform_below(count: int, rng: np.random.Generator) -> int:
    """A uniform whole number in [0, count). Compiled, it is far quicker than `rng.integers`."""
    return int(rng.random() * count)
