"""Musical Chairs: no messages at all."""

import math

import numpy as np

from rayagents.plan import Plan, Stage, hop
from rayagents.toolkit.definition import Steps, protocol
from rayagents.toolkit.initialisation import MAX_DRAWS, seek_free_arm
from rayagents.toolkit.story import note
from rayagents.toolkit.team import commit


def _check(explore: int) -> None:
    if explore < 1:
        raise ValueError("explore must be at least 1")


@protocol(
    source="Rosenski, Shamir and Szlak, ICML 2016",
    check_options=_check,
    senses_collisions=True,
    busy_rounds=lambda horizon, explore: (min(explore, horizon),) * 2,
)
def musical_chairs(arms: int, rng: np.random.Generator, explore: int = 3000) -> Steps[None]:
    """Pull at random to learn the means and M, then draw among the best M arms until alone.

    The search for a seat is booked as initialisation. An agent that counts too few players may
    never find one.
    """
    sums, wins = np.zeros(arms), np.zeros(arms, np.int64)
    for spent in range(0, explore, MAX_DRAWS):
        pulls = rng.integers(arms, size=min(MAX_DRAWS, explore - spent))
        feedback = yield Plan(Stage.EXPLORE, hop(pulls, len(pulls), listen=True), rewards=True)
        sums += feedback.rewards
        wins += np.bincount(2 * pulls + feedback.collisions, minlength=2 * arms)[::2]

    players = _estimate_players(int(wins.sum()) / explore, arms)
    best = np.lexsort((rng.random(arms), -sums / np.maximum(wins, 1)))[:players]
    note("counts {} agents, and looks for a seat among arms {}", players, best)
    arm, _ = yield from seek_free_arm(best, rng)
    yield commit(arm)


def _estimate_players(share_alone: float, arms: int) -> int:
    """A pull is alone with probability (1 − 1/K)^(M−1)."""
    if share_alone == 0 or arms == 1:
        return arms
    return min(arms, 1 + round(math.log(share_alone) / math.log(1 - 1 / arms)))
