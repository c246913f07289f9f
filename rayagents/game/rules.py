"""The rules of a game: who collides, what a pull pays, what an agent senses, and the optimum.

The resolver, the compiled loop for policies and the ledger know the game only through these.
"""

from typing import Any, NamedTuple

import numpy as np

from rayagents.game.instances import arm_means
from rayagents.game.rewards import draw
from rayagents.jit import kernel, monomorphic
from rayagents.plan import Floats, Ints
from rayagents.settings.table import Instance


class GameRules(NamedTuple):
    players: int
    horizon: int
    means: Floats
    threshold: float
    """The M-th best mean."""
    reward_family: int
    reward_parameter: float
    senses_draws: bool
    """Agents see an arm's draw even when they collide: the same draw, for all who are on it."""


def rules_of(instance: Instance, run: int, senses_draws: bool) -> GameRules:
    means = arm_means(instance, run)
    return GameRules(
        players=instance.players,
        horizon=instance.horizon,
        means=means,
        threshold=float(np.sort(means)[-instance.players]),
        reward_family=int(instance.rewards.family),
        reward_parameter=instance.rewards.parameter,
        senses_draws=bool(senses_draws),
    )


# Who collides: two agents on one arm both do. `rounds` is a mask, with a bit for each round.

OCCUPANCY = np.dtype(
    [
        ("once", np.int64),  # the rounds in which the arm has been pulled at least once
        ("twice", np.int64),  # and at least twice
        ("holders", np.int64),  # the agents that sit on it through all of these rounds
        ("holder", np.int64),  # the last of them
    ],
    align=True,
)
EVERY_ROUND = -1


@kernel
def pull(occupancy: Any, rounds: int) -> None:
    occupancy.twice |= occupancy.once & rounds
    occupancy.once |= rounds


@kernel
def collided(occupancy: Any, rounds: int) -> int:
    """Which of an agent's rounds on the arm were collisions, once everyone has pulled."""
    return occupancy.twice & rounds


@kernel
def clear(occupancy: Any) -> None:
    """Forget every pull but those of the holders, who are there in all rounds."""
    occupancy.once = EVERY_ROUND if occupancy.holders > 0 else 0
    occupancy.twice = EVERY_ROUND if occupancy.holders > 1 else 0


def collisions_among(pulls: Ints) -> Any:
    """Given the arm of each agent in each round, a row a round, whether it collided."""
    hit = np.zeros(pulls.shape, np.bool_)
    _mark_collisions(pulls.copy(), np.zeros(pulls.max() + 1, OCCUPANCY), hit)
    return hit


@monomorphic
def _mark_collisions(pulls: Ints, occupancy: Any, hit: Any) -> None:
    for row in range(len(pulls)):
        for arm in pulls[row]:
            pull(occupancy[arm], 1)
        for agent in range(pulls.shape[1]):
            hit[row, agent] = collided(occupancy[pulls[row, agent]], 1)
        for arm in pulls[row]:
            clear(occupancy[arm])


# What a pull pays: a draw about the arm's mean if it is won, and nothing in a collision.


@kernel
def reward_sum(rules: GameRules, rng: np.random.Generator, arm: int, pulls: int) -> float:
    return draw(rng, rules.reward_family, rules.reward_parameter, rules.means[arm], pulls)


# The optimum: the M best arms, one each. `wins` counts the pulls won on each arm.


@kernel
def team_regret(rules: GameRules, wins: Ints, rounds: int) -> float:
    """Means are measured from the M-th best, so nothing cancels and best play adds exactly 0."""
    regret, lost = 0.0, rounds * rules.players
    for arm in range(len(wins)):
        edge = rules.means[arm] - rules.threshold
        regret += edge * (rounds - wins[arm]) if edge > 0 else -edge * wins[arm]
        lost -= wins[arm]
    return regret + rules.threshold * lost


@kernel
def agent_regret(rules: GameRules, wins: Ints, rounds: int) -> float:
    """Against a 1/M share of the optimum."""
    surplus = 0.0
    for mean in rules.means:
        surplus += max(0.0, mean - rules.threshold)
    share = rules.threshold + surplus / rules.players
    regret, lost = 0.0, rounds
    for arm in range(len(wins)):
        regret += (share - rules.means[arm]) * wins[arm]
        lost -= wins[arm]
    return regret + share * lost


def is_optimal(rules: GameRules, arms: list[int]) -> bool:
    """Whether agents on these arms, one each, have the optimum."""
    means = rules.means.tolist()
    return sorted(means[arm] for arm in set(arms)) == sorted(means)[-rules.players :]
