"""What the index policies share.

TopM is an agent's M arms of highest index.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from rayagents.toolkit.indices import INDICES, STATISTICS
from rayagents.toolkit.policies import policy, uniform_below

index_policy = partial(
    policy,
    per_arm=STATISTICS,
    options={"index": INDICES},
    memory={"seated": bool, "place": int},
    source="Besson and Kaufmann, ALT 2018",
    bounded_rewards=True,
)


def in_top(me: Any, per_arm: Any) -> bool:
    for place in range(me.players):  # noqa: SIM110 (Numba compiles no generator expression)
        if per_arm[place].ranked == me.arm:
            return True
    return False


def draw_newcomer(me: Any, per_arm: Any, rng: np.random.Generator) -> int:
    """Draw among the TopM arms whose previous index was at most that of the arm just left."""
    bar = per_arm[me.arm].previous_index if me.round else math.inf
    chosen, seen = -1, 0
    for place in range(me.players):
        arm = per_arm[place].ranked
        if per_arm[arm].previous_index <= bar:
            seen += 1
            if uniform_below(seen, rng) == 0:
                chosen = arm
    return chosen
