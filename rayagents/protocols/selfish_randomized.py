"""Randomized Selfish: a little noise keeps selfish agents from colliding in step for ever."""

import math
from typing import Any

import numpy as np

from rayagents.toolkit.indices import STATISTICS, kl_index, learn
from rayagents.toolkit.policies import policy


@policy(
    per_arm=STATISTICS,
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
    if me.round:
        learn(per_arm[me.arm], me.reward)
    time = me.entry + me.round + 1
    budget = max(0.0, math.log(time) + me.c * math.log(math.log(max(time, 3))))
    best, highest = 0, -math.inf
    for number in range(len(per_arm)):
        arm = per_arm[number]
        arm.index = kl_index(arm, budget) if arm.pulls else 1.0
        score = arm.index + rng.standard_normal() / time
        if score > highest:
            best, highest = number, score
    return best
