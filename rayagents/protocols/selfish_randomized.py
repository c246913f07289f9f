"""Randomized Selfish: a little noise keeps selfish agents from colliding in step for ever."""

import math
from typing import Any

import numpy as np

from rayagents.toolkit.policies import policy
from rayagents.toolkit.ranking import (
    RANKED_ARM,
    RANKING,
    budget_at,
    exact_index,
    floor_at,
    learn_and_rank,
)

MAX_NOISE = 12.5
"""No two normal draws differ by more, but once in 10^18."""


@policy(
    per_arm=RANKED_ARM,
    memory={**RANKING, "index": int},  # which stays at kl-UCB
    options={"c": 0.0, "clock": ("own", "shared")},
    source="Trinh and Combes, 2021",
    bounded_rewards=True,
    senses_collisions=False,
    shared_clock=lambda c, clock: clock == "shared",
    common_start=False,
    nobody_leaves=False,
)
def selfish_randomized(me: Any, per_arm: Any, rng: np.random.Generator) -> int:
    """Play the highest kl-UCB index, with the budget ln t + c·ln ln t, plus a normal draw over t.

    The paper has c=0, and its code c=3. With clock=shared, t counts from the start of the game.
    """
    me.earlier_rounds, me.log_log_weight = me.entry, me.c
    learn_and_rank(me, per_arm)
    time, contenders = me.entry + me.round + 1, 1
    out_of_reach = min(floor_at(per_arm, 0), 1) - me.drift - MAX_NOISE / time
    while contenders < len(per_arm) and floor_at(per_arm, contenders) >= out_of_reach:
        contenders += 1

    best = per_arm[0].ranked
    if contenders > 1:
        budget, highest = budget_at(me, me.round), -math.inf
        for place in range(contenders):
            arm = per_arm[place].ranked
            score = min(exact_index(me, per_arm[arm], budget), 1) + rng.standard_normal() / time
            if score > highest:
                best, highest = arm, score
    return best
