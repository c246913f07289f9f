"""SIC-MMAB with one agent deciding for all."""

import numpy as np

from rayagents.plan import Ints
from rayagents.protocols.definition import Steps, protocol
from rayagents.protocols.elimination import Judge, Rules, eliminate
from rayagents.protocols.messages import announce, gather
from rayagents.protocols.tallies import column_sums
from rayagents.protocols.team import Team

VERDICT_BITS = 2


def through_leader(team: Team, numbers: Ints, width: int, judge: Judge) -> Steps[Ints]:
    """Only rank 0 ever holds the pooled sums, so it must be the last to leave."""
    others = yield from gather(team, numbers, width)
    verdict = None if others is None else judge(numbers + column_sums(others))
    return (yield from announce(team, verdict, len(numbers), VERDICT_BITS))


def leader_rounds(players: int, arms: int, width: int) -> int:
    return (players - 1) * arms * (width + VERDICT_BITS)


RULES = Rules(through_leader, leader_rounds)


@protocol(source="This project, after SIC-MMAB", bounded_rewards=True, theory=RULES)
def sic_leader(arms: int, horizon: int, rng: np.random.Generator) -> Steps[None]:
    """The others report to a leader, who sends back two bits an arm: cost grows like M·K.

    With one seed it takes the same decisions as sic-mmab.
    """
    return eliminate(arms, horizon, rng, RULES)
