"""Explore-then-commit, for one agent."""

import math

import numpy as np

from rayagents.toolkit.definition import Steps, protocol
from rayagents.toolkit.team import Team, commit, explore

SOURCE = "Lattimore and Szepesvári, Bandit Algorithms, chapter 6"


def exploration_pulls(
    arms: int, horizon: int, m: int | None = None, gap: float | None = None
) -> int:
    """How often to pull each arm: as told, or as suits a known gap, or the worst case."""
    if m is not None:
        return m
    if gap is not None:
        return max(1, math.ceil(4 / gap**2 * math.log(horizon * gap**2 / 4)))
    return max(1, math.ceil((horizon / arms) ** (2 / 3)))


def check_pulls(m: int | None = None, gap: float | None = None) -> None:
    if m is not None and gap is not None:
        raise ValueError("give m or gap, not both")
    if m is not None and m < 1:
        raise ValueError("m must be at least 1")
    if gap is not None and not 1e-100 < gap < 1e100:
        raise ValueError("gap must be between 1e-100 and 1e100")


@protocol(source=SOURCE, single_agent=True, senses_collisions=False, check_options=check_pulls)
def etc(arms: int, horizon: int, m: int | None = None, gap: float | None = None) -> Steps[None]:
    """One agent pulls each arm m times, then commits to the best average."""
    alone = Team(rank=0, players=1, arms=np.arange(arms))
    sums = yield from explore(alone, exploration_pulls(arms, horizon, m, gap))
    yield commit(int(sums.argmax()))
