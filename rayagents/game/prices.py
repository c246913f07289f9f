"""The optimum, as prices: one for each agent and one for each arm, which sum to it.

They are the dual of the assignment of agents to arms. No mean exceeds its agent's and its arm's
prices together, and the *shortfall* is 0 exactly on the pairs that best play may use. Regret is
then a sum of terms that are never negative, so nothing cancels, and best play adds exactly 0.
"""

from typing import NamedTuple

import numpy as np

from rayagents.plan import Floats

TIE = 1e-12
"""Matchings whose weights differ by less than this share of the largest mean are tied."""


class Prices(NamedTuple):
    agents: Floats | float
    arms: Floats
    shortfalls: Floats


def common_prices(means: Floats, players: int) -> Prices:
    """Where all have the same means, an agent's price is the last of the best."""
    threshold = np.sort(means).item(-players)
    edges = means - threshold
    return Prices(threshold, np.maximum(edges, 0), np.maximum(-edges, 0))


def matching_prices(means: Floats) -> Prices:
    """For a row of means for each agent."""
    from scipy.optimize import linear_sum_assignment

    agents, matched = linear_sum_assignment(means, maximize=True)
    gains, tie = means - means[agents, matched, None], TIE * np.abs(means).max()
    arms = np.zeros(means.shape[1])
    for _ in agents:  # raise each arm's price until no agent would rather have it than its own
        raised = np.maximum(arms, (arms[matched, None] + gains).max(axis=0))
        arms, before = raised, arms
        if (arms == before).all():
            break
    arms[arms <= tie] = 0
    own = means[agents, matched] - arms[matched]
    shortfalls = own[:, None] + arms - means
    shortfalls[shortfalls <= tie] = 0
    return Prices(own, arms, shortfalls)
