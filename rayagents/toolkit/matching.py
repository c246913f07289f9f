"""For agents who each have their own means."""

import numpy as np

from rayagents.plan import Floats, Ints
from rayagents.toolkit.definition import Steps
from rayagents.toolkit.initialisation import estimate_m, take_chair
from rayagents.toolkit.team import Team


def heaviest_matching(weights: Floats) -> Ints:
    """An arm of its own for each agent, given a row of weights for each."""
    from scipy.optimize import linear_sum_assignment  # slow to load, and only a leader needs it

    return linear_sum_assignment(weights, maximize=True)[1].astype(np.int64)


def form_team(arms: int, rng: np.random.Generator) -> Steps[tuple[int, Team]]:
    """Seating one draw at a time, and then Estimate_M: it needs no horizon, and cannot fail."""
    chair = yield from take_chair(arms, rng, spell=1)
    rank, players = yield from estimate_m(chair, arms)
    return chair, Team(rank, players, np.arange(arms))
