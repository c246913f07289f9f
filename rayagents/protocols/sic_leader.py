"""SIC-MMAB with one agent deciding for all."""

import numpy as np

from rayagents.toolkit.definition import Steps, protocol
from rayagents.toolkit.elimination import Rules, eliminate
from rayagents.toolkit.pools import leader_rounds, through_leader

RULES = Rules(through_leader, leader_rounds)


@protocol(
    source="This project, after SIC-MMAB",
    bounded_rewards=True,
    senses_collisions=True,
    theory=RULES,
)
def sic_leader(arms: int, horizon: int, rng: np.random.Generator) -> Steps[None]:
    """The others report to a leader, who sends back two bits an arm: cost grows like M·K.

    With one seed it takes the same decisions as sic-mmab.
    """
    return eliminate(arms, horizon, rng, RULES)
