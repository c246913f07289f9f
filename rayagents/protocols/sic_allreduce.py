"""SIC-MMAB with every agent talking at once."""

import numpy as np

from rayagents.toolkit.definition import Steps, protocol
from rayagents.toolkit.elimination import Rules, eliminate
from rayagents.toolkit.pools import all_reduce, all_reduce_rounds

RULES = Rules(all_reduce, all_reduce_rounds)


@protocol(
    source="This project, after SIC-MMAB",
    bounded_rewards=True,
    senses_collisions=True,
    theory=RULES,
)
def sic_allreduce(arms: int, horizon: int, rng: np.random.Generator) -> Steps[None]:
    """Disjoint pairs swap numbers both ways at once, in an all-reduce: cost barely grows with M.

    With one seed it takes the same decisions as sic-mmab.
    """
    return eliminate(arms, horizon, rng, RULES)
