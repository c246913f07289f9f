"""What the index policies share.

TopM is an agent's M arms of highest index.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from rayagents.toolkit.policies import policy, uniform_below
from rayagents.toolkit.ranking import (
    INDICES,
    RANKED_ARM,
    RANKING,
    budget_at,
    exact_index,
    floor_at,
    settle,
)

index_policy = partial(
    policy,
    per_arm=RANKED_ARM,
    options={"index": INDICES},
    memory={**RANKING, "seated": bool, "own_place": int},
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
        return arm_at(me, per_arm, 0, rng)
    return draw_in_top(me, per_arm, rng) if me.collided and not me.seated else -1


def arm_at(me: Any, per_arm: Any, place: int, rng: np.random.Generator) -> int:
    """The arm whose index has this place, from 0."""
    settle(me, per_arm, place, rng)
    return per_arm[place].ranked


def draw_in_top(me: Any, per_arm: Any, rng: np.random.Generator) -> int:
    settle(me, per_arm, me.players - 1, rng)
    return per_arm[uniform_below(me.players, rng)].ranked


def in_top(me: Any, per_arm: Any, rng: np.random.Generator) -> bool:
    """Whether the arm just pulled is in TopM."""
    if not me.round:
        return False
    own = per_arm[me.arm]
    if me.players < len(per_arm) and own.index <= floor_at(per_arm, me.players) + me.drift:
        settle(me, per_arm, me.players - 1, rng)
    return own.place < me.players


def draw_newcomer(me: Any, per_arm: Any, rng: np.random.Generator) -> int:
    """Draw among the TopM arms whose previous index was at most that of the arm just left."""
    if not me.round:
        return draw_in_top(me, per_arm, rng)
    settle(me, per_arm, me.players - 1, rng)
    budget = budget_at(me, me.round - 1)
    bar = _index_before_last_pull(me, per_arm[me.arm], budget)
    chosen, seen = me.arm, 0
    for place in range(me.players):
        arm = per_arm[per_arm[place].ranked]
        surely_higher = me.budget_rise and arm.index > bar + 2 * me.drift
        if not surely_higher and exact_index(me, arm, budget) <= bar:
            seen += 1
            if uniform_below(seen, rng) == 0:
                chosen = per_arm[place].ranked
    return chosen


def _index_before_last_pull(me: Any, arm: Any, budget: float) -> float:
    mean = arm.mean
    arm.pulls -= 1
    arm.mean, arm.entropy = (arm.sum - me.reward) / max(arm.pulls, 1), math.nan
    index = exact_index(me, arm, budget)
    arm.pulls, arm.mean, arm.entropy = arm.pulls + 1, mean, math.nan
    return index
