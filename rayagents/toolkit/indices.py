"""Upper confidence indices, for policies that react every round."""

import math
from typing import Any

STATISTICS = {
    "pulls": int,
    "sum": float,
    "mean": float,
    "entropy": float,  # of a coin with that mean; NaN until it is needed
    "index": float,
}
GRID = 2.0**32
SERIES_ERROR = 1e-7


def learn(arm: Any, reward: float) -> None:
    arm.pulls += 1
    arm.sum += reward
    arm.mean = arm.sum / arm.pulls
    arm.entropy = math.nan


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


def kl_floor(arm: Any, budget: float) -> float:
    """At most 2·SERIES_ERROR below `kl_index`. With many pulls it takes no logarithm."""
    variance, square = arm.mean * (1 - arm.mean), 2 * budget / arm.pulls
    if square * square >= 30 * SERIES_ERROR * variance or 20 * square >= variance:
        return kl_index(arm, budget)
    first = math.sqrt(square * variance)  # the first three terms of a series in √square
    third = first * square * (1 - 13 * variance) / (36 * variance)
    return arm.mean + first + square * (1 - 2 * arm.mean) / 3 + third - SERIES_ERROR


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
