"""DYN-MMAB: agents who come at different times, and sense nothing but their rewards."""

import math
from typing import Any

import numpy as np

from rayagents.toolkit.policies import policy, uniform_below

PER_ARM = {
    "pulls": int,
    "sum": float,
    "mean": float,
    "window_pulls": int,
    "window_sum": float,
    "best_low": float,  # its highest lower bound so far, which sets the length of its window
    "occupied": bool,
    "place": int,  # in the preferences, from 1; 0 if it is not among them
    "preference": int,  # the arm that has this place, from 0
}


@policy(
    memory={"preferences": int, "pointer": int},
    per_arm=PER_ARM,
    source="Boursier and Perchet, NeurIPS 2019, arXiv 1809.08151",
    bounded_rewards=True,
    senses_collisions=False,
    common_start=False,
    commits=True,
)
def dyn_mmab(me: Any, per_arm: Any, rng: np.random.Generator) -> int:
    """Pull uniformly while ranking the arms and finding which are taken; take the best that is not.

    It follows Trinh's version, but for the radius in the last step, which that leaves out.
    """
    if me.round:
        log_horizon, arm = math.log(me.horizon), per_arm[me.arm]
        radius = 2 * math.sqrt(6 * len(per_arm) * log_horizon / me.round)
        _learn(arm, me.reward, radius)
        if me.pointer < me.preferences:
            wanted = per_arm[me.pointer].preference
            if me.arm == wanted and me.reward > 0:
                me.for_good = True
                return wanted
            me.pointer += per_arm[wanted].occupied
        if arm.window_pulls * arm.best_low >= 2 * math.e * log_horizon:
            arm.occupied = arm.occupied or arm.window_sum == 0
            arm.window_pulls, arm.window_sum = 0, 0.0
        _rank_next(me, per_arm, radius)
        _pass_over_a_beaten_preference(me, per_arm, radius)
    return uniform_below(len(per_arm), rng)


def _learn(arm: Any, reward: float, radius: float) -> None:
    arm.pulls += 1
    arm.sum += reward
    arm.mean = arm.sum / arm.pulls
    arm.window_pulls += 1
    arm.window_sum += reward
    arm.best_low = max(arm.best_low, arm.mean - radius)


def _rank_next(me: Any, per_arm: Any, radius: float) -> None:
    """Append the best active arm to the preferences, once it is surely that."""
    best, second = -1, -math.inf
    for number in range(len(per_arm)):
        arm = per_arm[number]
        if arm.place or arm.occupied:
            continue
        if best < 0:
            best = number
        elif arm.mean > per_arm[best].mean:
            best, second = number, per_arm[best].mean
        else:
            second = max(second, arm.mean)
    if best >= 0 and max(0.0, per_arm[best].mean - radius) >= min(1.0, second + radius):
        per_arm[me.preferences].preference = best
        me.preferences += 1
        per_arm[best].place = me.preferences


def _pass_over_a_beaten_preference(me: Any, per_arm: Any, radius: float) -> None:
    """An arm's mean falls when someone takes it."""
    if me.pointer < me.preferences:
        wanted = per_arm[per_arm[me.pointer].preference]
        for arm in per_arm:
            comes_later = not 0 < arm.place <= me.pointer + 1
            if comes_later and arm.mean - radius > wanted.mean + radius:
                wanted.occupied = True
