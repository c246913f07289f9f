"""What the ledger says of a finished game."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayagents.plan import Floats, Ints

_COUNTS = ["restart", "phase", "players", "arms", "explore_rounds", "comm_rounds", "comm_bits"]
PHASE = np.dtype([*((name, np.int64) for name in _COUNTS), ("comm_regret", np.float64)], align=True)


class Status(StrEnum):
    COMMITTED = "committed"
    WRONG_ARMS = "wrong_arms"
    UNCOMMITTED = "uncommitted"
    NEVER_COMMITS = "never_commits"
    INIT_FAILED = "init_failed"


class Outcome(NamedTuple):
    """The `stage_` arrays are indexed by `Stage`, and the `agent_` arrays by agent."""

    status: Status
    commit_round: int | None
    stage_rounds: Ints
    stage_regret: Floats
    stage_collisions: Ints
    bits: int
    phases: NDArray[Any]
    agent_arms: Ints
    """The arm committed to, or -1."""
    agent_regret: Floats
    curve_rounds: Ints
    curve_regret: Floats
    means: Floats
    metrics: Sequence[Mapping[str, float]] = ()
    """What each agent recorded."""
    seconds: float = 0.0
