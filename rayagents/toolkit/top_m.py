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


PAPER, SMPYBANDITS = range(2)
top_m_policy = partial(
    index_policy,
    options={"index": INDICES, "rules": ("paper", "smpybandits")},
    knows_players=True,
    senses_collisions=True,
    senses_draws=True,
)


def smpybandits_choice(me: Any, per_arm: Any, rng: np.random.Generator) -> int:
    """The arm that SMPyBandits' code takes where it departs from the paper, or else -1.

    It plays the highest index for K rounds, and heeds a collision before the arm's leaving TopM.
    """
    if me.rules != SMPYBANDITS:
        return -1
    if me.round < len(per_arm):
        return per_arm[0].ranked
    return draw_in_top(me, per_arm, rng) if me.collided and not me.seated else -1


def draw_in_top(me: Any, per_arm: Any, rng: np.random.Generator) -> int:
    return per_arm[uniform_below(me.players, rng)].ranked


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
