"""Explore-then-commit, for one agent and for a team."""

import math

import numpy as np

from rayagents.protocols.definition import Steps, protocol
from rayagents.protocols.initialisation import chair_rounds, initialise
from rayagents.protocols.messages import broadcast_in_turn
from rayagents.protocols.sic_mmab import all_pairs_rounds
from rayagents.protocols.tallies import quantize
from rayagents.protocols.team import Team, commit, explore, give_up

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


def _check(m: int | None = None, gap: float | None = None) -> None:
    if m is not None and gap is not None:
        raise ValueError("give m or gap, not both")
    if m is not None and m < 1:
        raise ValueError("m must be at least 1")
    if gap is not None and not 1e-100 < gap < 1e100:
        raise ValueError("gap must be between 1e-100 and 1e100")


@protocol(source=SOURCE, single_agent=True, check_options=_check)
def etc(arms: int, horizon: int, m: int | None = None, gap: float | None = None) -> Steps[None]:
    """One agent pulls each arm m times, then commits to the best average."""
    alone = Team(rank=0, players=1, arms=np.arange(arms))
    sums = yield from explore(alone, exploration_pulls(arms, horizon, m, gap))
    yield commit(int(sums.argmax()))


@protocol(
    source=f"This project, after {SOURCE}",
    bounded_rewards=True,
    check_options=_check,
    pool_rounds=all_pairs_rounds,
)
def sic_etc(
    arms: int,
    horizon: int,
    rng: np.random.Generator,
    m: int | None = None,
    gap: float | None = None,
) -> Steps[None]:
    """A team shares m pulls of each arm and pools once; rank j commits to the j-th best.

    Ties go to the lower arm, so that all agree.
    """
    chair, team = yield from initialise(arms, chair_rounds(arms, horizon), rng)
    if not team.is_possible:
        yield give_up(team, chair)
    pulls = -(-exploration_pulls(arms, horizon, m, gap) // team.players)
    sums = quantize((yield from explore(team, pulls)), rng)
    if team.players > 1:
        sums += (yield from broadcast_in_turn(team, sums, pulls.bit_length())).sum(axis=0)
    yield commit(np.argsort(-sums, kind="stable")[team.rank])
