"""Explore-then-commit, for a team."""

import numpy as np

from rayagents.protocols.etc import SOURCE, check_pulls, exploration_pulls
from rayagents.toolkit.definition import Steps, protocol
from rayagents.toolkit.initialisation import chair_rounds, initialise
from rayagents.toolkit.messages import broadcast_in_turn
from rayagents.toolkit.pools import all_pairs_rounds
from rayagents.toolkit.tallies import quantize
from rayagents.toolkit.team import commit, explore, give_up


@protocol(
    source=f"This project, after {SOURCE}",
    bounded_rewards=True,
    senses_collisions=True,
    check_options=check_pulls,
    pool_rounds=lambda players, arms, width, **options: all_pairs_rounds(players, arms, width),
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
    sums += (yield from broadcast_in_turn(team, sums, pulls.bit_length())).sum(axis=0)
    yield commit(np.argsort(-sums, kind="stable")[team.rank])
