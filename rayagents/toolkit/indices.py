"""Upper confidence indices, for policies that react every round."""

import math
from typing import Any

import numpy as np

from rayagents.toolkit.policies import uniform_below

INDICES = ("klucb", "ucb", "ucb-h")
KLUCB, UCB, UCB_H = range(3)

STATISTICS = {
    "pulls": int,
    "sum": float,
    "mean": float,
    "spread": float,  # 1 / √(2 pulls)
    "entropy": float,  # of a coin with that mean; NaN until it is needed
    "index": float,
    "previous_index": float,
    "ranked": int,  # the arm that has this place in the order of falling index
}
GRID = 2.0**32


def learn(arm: Any, reward: float) -> None:
    arm.pulls += 1
    arm.sum += reward
    arm.mean = arm.sum / arm.pulls
    arm.spread = math.sqrt(0.5 / arm.pulls)
    arm.entropy = math.nan


def learn_and_rank(me: Any, per_arm: Any, rng: np.random.Generator) -> None:
    """Take in the last reward, renew every index, and rank the arms by it."""
    if me.round:
        learn(per_arm[me.arm], me.reward)
    else:
        for place in range(len(per_arm)):
            per_arm[place].ranked = place
    budget = math.log(me.horizon if me.index == UCB_H else me.round + 1)
    if me.index == KLUCB:
        for arm in per_arm:
            arm.previous_index = arm.index
            arm.index = kl_index(arm, budget) if arm.pulls else math.inf
    else:
        scale = math.sqrt(budget)
        for arm in per_arm:
            arm.previous_index = arm.index
            arm.index = arm.mean + scale * arm.spread if arm.pulls else math.inf
    _rank(per_arm, rng)


def _rank(per_arm: Any, rng: np.random.Generator) -> None:
    """Insertion sort, as the order hardly changes; each arm takes a random place among equals."""
    lowest = math.nan
    for place in range(len(per_arm)):
        arm = per_arm[place].ranked
        index, to, equals = per_arm[arm].index, place, 0
        if not index >= lowest:
            lowest = index
            continue
        while to and per_arm[per_arm[to - 1].ranked].index < index:
            per_arm[to].ranked = per_arm[to - 1].ranked
            to -= 1
        while equals < to and per_arm[per_arm[to - 1 - equals].ranked].index == index:
            equals += 1
        per_arm[to].ranked = arm
        if equals:
            other = to - uniform_below(equals + 1, rng)
            per_arm[to].ranked, per_arm[other].ranked = per_arm[other].ranked, arm


def divergence(arm: Any, q: float) -> float:
    """kl(mean, q), for q strictly between 0 and 1."""
    mean = arm.mean
    if math.isnan(arm.entropy):
        certain = mean <= 0 or mean >= 1
        arm.entropy = 0.0 if certain else -mean * math.log(mean) - (1 - mean) * math.log(1 - mean)
    return -arm.entropy - mean * math.log(q) - (1 - mean) * math.log(1 - q)


def kl_index(arm: Any, budget: float) -> float:
    """The largest q with n·kl(mean, q) ≤ budget, by Newton's method from the arm's last index.

    The result is put on a fine grid, so that arms with equal records tie wherever they started.
    """
    mean, level, ceiling = arm.mean, budget / arm.pulls, 1 - 1 / GRID
    if mean >= ceiling:
        return 1.0
    q = arm.index
    if not mean < q <= ceiling:
        q = min(mean + math.sqrt(level / 2), ceiling)  # Pinsker's inequality: never below the root
    for _ in range(100):
        # Dividing by kl's slope, (q − mean) / q(1 − q), makes Newton's step.
        variance, inverse = q * (1 - q), 1 / (q - mean)
        step, room = (divergence(arm, q) - level) * variance * inverse, min(q - mean, 1 - q)
        if abs(step) ** 3 < min(1e-13, 1e-6 * room) * room * room:
            # This close, one correction for the curvature leaves an error of step³ / room².
            q = min(q - step - step * step * (inverse + (2 * q - 1) / variance) / 2, ceiling)
            break
        if q == ceiling and step < 0:
            break
        q = min(q - step, ceiling)
    return math.floor(q * GRID + 0.5) / GRID


def kl_upper_bound(mean: float, level: float) -> float:
    """The largest q with kl(mean, q) ≤ level, for planning protocols."""
    if mean >= 1:
        return 1.0
    # In x = −ln(1 − q) the divergence is convex and nearly straight, so Newton's method is quick.
    base = (mean * math.log(mean) if mean else 0) + (1 - mean) * math.log1p(-mean)
    x = (level - base) / (1 - mean)  # exact but for a term that is positive: never below the root
    if (near := mean + level + math.sqrt(level * (level + 2 * mean))) < 1:
        x = min(x, -math.log1p(-near))
    for _ in range(50):
        q = -math.expm1(-x)
        step = (
            (base - mean * math.log(q) + (1 - mean) * x - level) / (1 - mean / q) if q > mean else 0
        )
        x -= step
        if step <= 1e-4 * (q - mean):
            break
    return -math.expm1(-x)
