"""SIC-MMAB that talks only when it matters, sends only changes, and shares the good arms."""

from typing import Literal

import numpy as np

from rayagents.toolkit.definition import Steps, protocol
from rayagents.toolkit.elimination import Rules, eliminate
from rayagents.toolkit.pools import all_pairs, all_pairs_rounds, all_reduce, all_reduce_rounds
from rayagents.toolkit.schedules import when_radius_shrinks
from rayagents.toolkit.tallies import Differences

POOLS = {"allreduce": all_reduce, "pairs": all_pairs}
ROUNDS = {"allreduce": all_reduce_rounds, "pairs": all_pairs_rounds}


@protocol(
    source="This project, from three ideas of SynCD (Zhou, Wang, Yang and Gao, arXiv 2510.06683)",
    bounded_rewards=True,
    senses_collisions=True,
    check_options=lambda beta, pool: when_radius_shrinks(beta),
    pool_rounds=lambda players, arms, width, beta, pool: ROUNDS[pool](players, arms, width),
)
def sic_adaptive(
    arms: int,
    horizon: int,
    rng: np.random.Generator,
    beta: float = 2,
    pool: Literal["allreduce", "pairs"] = "allreduce",
) -> Steps[None]:
    """Agents exchange the changes in their means when the radius has shrunk by beta, and take turns
    on the accepted arms. It takes these three ideas from SynCD, and is not that paper's algorithm.
    """
    rules = Rules(POOLS[pool], tally=Differences, schedule=when_radius_shrinks(beta), share=True)
    return eliminate(arms, horizon, rng, rules)
