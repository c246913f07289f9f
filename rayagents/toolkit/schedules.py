"""When a team exchanges what it has seen.

A schedule gives each agent's pulls of each active arm before the next exchange, from the team, the
pulls pooled so far, and the radius as a function of pooled pulls.
"""

from bisect import bisect_left
from collections.abc import Callable

from rayagents.plan import FOREVER
from rayagents.toolkit.team import Team

type Schedule = Callable[[Team, int, Callable[[int], float]], int]

USELESS_RADIUS = 0.5
"""With rewards in [0, 1], no arm can beat another until the radius is less."""


def doubling_phases(team: Team, pooled: int, radius: Callable[[int], float]) -> int:
    """2^p pulls in phase p."""
    return 2**team.phase


def when_radius_shrinks(beta: float) -> Schedule:
    """Exchange when the radius has shrunk by a factor of `beta`. Doubling is about β = √2."""
    if not beta > 1:
        raise ValueError("beta must be above 1")

    def schedule(team: Team, pooled: int, radius: Callable[[int], float]) -> int:
        target = min(radius(pooled) if pooled else USELESS_RADIUS, USELESS_RADIUS) / beta
        target *= 1 + 1e-12  # so that rounding never asks for one pull more

        def is_enough(pulls: int) -> bool:
            return radius(pooled + team.players * pulls) <= target

        enough = 1
        while enough < FOREVER and not is_enough(enough):
            enough *= 2
        return bisect_left(range(enough), True, enough // 2 + 1, key=is_enough)

    return schedule
