"""Binomial draws that take nothing from the generator but uniform numbers.

NumPy and Numba change their samplers between releases, and overflow past 2^61 trials. The method
is Kachitvichyanukul and Schmeiser's BTPE (CACM 31, 1988), with candidates measured from the mode
so that they stay whole numbers, and with the exact ratio of probabilities as its only test.
"""

import math

import numpy as np

from rayagents.jit import kernel

MAX_MEAN_TO_INVERT = 30


@kernel
def binomial(rng: np.random.Generator, trials: int, chance: float) -> int:
    if trials == 0 or chance == 0:
        return 0
    rare = min(chance, 1 - chance)
    if trials * rare <= MAX_MEAN_TO_INVERT:
        count = _by_inversion(rng, trials, rare)
    else:
        count = _by_rejection(rng, trials, rare)
    return count if chance <= 0.5 else trials - count


@kernel
def _by_inversion(rng: np.random.Generator, n: int, p: float) -> int:
    limit = min(n, n * p + 10 * math.sqrt(n * p * (1 - p) + 1))
    while True:  # again only if rounding has left some of the uniform number unspent
        left, mass, count = rng.random(), math.exp(n * math.log1p(-p)), 0
        while count <= limit:
            if left <= mass:
                return count
            left -= mass
            count += 1
            mass *= (n - count + 1) * p / (count * (1 - p))


@kernel
def _by_rejection(rng: np.random.Generator, n: int, p: float) -> int:
    """The envelope is a triangle, with a parallelogram above each side and exponential tails."""
    q, peak = 1 - p, n * p + p
    mode = math.floor(peak)
    half_width = math.floor(2.195 * math.sqrt(n * p * q) - 4.6 * q) + 0.5
    left, right = 0.5 - half_width, 0.5 + half_width
    height = 0.134 + 20.5 / (15.3 + mode)
    left_slope = (peak - mode - left) / (peak - (mode + left) * p)
    right_slope = (right - (peak - mode)) / ((mode + right) * q)
    left_rate, right_rate = left_slope * (1 + left_slope / 2), right_slope * (1 + right_slope / 2)
    middle_area = half_width * (1 + 2 * height)
    left_area = middle_area + height / left_rate
    area = left_area + height / right_rate

    while True:
        place, level = rng.random() * area, rng.random()
        if place <= half_width:
            return mode + math.floor(0.5 - half_width * level + place)
        if level == 0:
            continue
        if place <= middle_area:
            offset = left + (place - half_width) / height
            level = level * height + 1 - abs(0.5 - offset) / half_width
        elif place <= left_area:
            offset = left + math.log(level) / left_rate
            level *= (place - middle_area) * left_rate
        else:
            offset = right - math.log(level) / right_rate
            level *= (place - left_area) * right_rate
        step = math.floor(offset)
        if level <= 1 and 0 <= mode + step <= n and math.log(level) <= _log_ratio(n, p, mode, step):
            return mode + step


@kernel
def _log_ratio(n: int, p: float, mode: int, step: int) -> float:
    """ln P(mode + step) − ln P(mode)."""
    below, above = mode + 1, n - mode + 1
    drift = step * math.log(p * above / ((1 - p) * below))
    return drift - _log_rise(below, step) - _log_rise(above, -step)


@kernel
def _log_rise(start: int, step: int) -> float:
    """ln Γ(start + step) − ln Γ(start) − step·ln(start), with no large terms left to cancel."""
    end = start + step
    return (end - 0.5) * math.log1p(step / start) - step + _stirling(end) - _stirling(start)


@kernel
def _stirling(count: int) -> float:
    """What Stirling's formula leaves out of ln Γ."""
    x = float(count)
    if x < 16:
        return math.lgamma(x) - (x - 0.5) * math.log(x) + x - math.log(2 * math.pi) / 2
    return (1 / 12 - (1 / 360 - 1 / (1260 * x * x)) / (x * x)) / x
