"""The rules of a game: who is present, who collides, what a pull pays, what an agent senses, and
the optimum. The resolver, the compiled loop and the ledger know the game only through these."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayagents.game.binomial import binomial
from rayagents.game.prices import common_prices, matching_prices
from rayagents.game.rewards import draw
from rayagents.jit import kernel, monomorphic
from rayagents.plan import FOREVER, Floats, Ints
from rayagents.settings.table import Instance
from rayagents.settings.values import Family

AGENT = np.dtype([("present", np.bool_), ("price", np.float64)], align=True)
PAIR = np.dtype([("mean", np.float64), ("shortfall", np.float64)], align=True)
ABSENT = -1
"""The arm of an agent that is not present."""


class GameRules(NamedTuple):
    horizon: int
    agents: NDArray[Any]
    pairs: NDArray[Any]
    """By agent and arm. It has only one row if all agents have the same means."""
    arm_prices: Floats
    """These prices and shortfalls are those of prices.py, for the agents now present."""
    reward_family: int
    reward_parameter: float
    senses_collisions: bool
    senses_draws: bool
    """Agents see an arm's draw even when they collide: the same for all who have the same means."""


def rules_of(instance: Instance, means: Floats, senses_draws: bool) -> GameRules:
    """With nobody present yet."""
    rows = means.reshape(-1, instance.arms)[: None if instance.means.differ_by_agent else 1]
    pairs = np.zeros(rows.shape, PAIR)
    pairs["mean"] = rows
    return GameRules(
        horizon=instance.horizon,
        agents=np.zeros(instance.players, AGENT),
        pairs=pairs,
        arm_prices=np.zeros(instance.arms),
        reward_family=int(instance.rewards.family),
        reward_parameter=instance.rewards.parameter,
        senses_collisions=instance.sensing == "collisions",
        senses_draws=bool(senses_draws),
    )


@kernel
def row_of(rules: GameRules, agent: int) -> int:
    return agent if len(rules.pairs) > 1 else 0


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
    _mark_collisions(pulls.copy(), np.zeros(pulls.max() + 2, OCCUPANCY), hit)
    return hit & (pulls != ABSENT)  # who were put on an arm past the last


@monomorphic
def _mark_collisions(pulls: Ints, occupancy: Any, hit: Any) -> None:
    for row in range(len(pulls)):
        for arm in pulls[row]:
            pull(occupancy[arm], 1)
        for agent in range(pulls.shape[1]):
            hit[row, agent] = collided(occupancy[pulls[row, agent]], 1)
        for arm in pulls[row]:
            clear(occupancy[arm])


# What a pull pays: a draw about the agent's mean for the arm if it is won, and else nothing.


@kernel
def reward_sum(
    rules: GameRules, rng: np.random.Generator, agent: int, arm: int, pulls: int
) -> float:
    mean = rules.pairs[row_of(rules, agent), arm].mean
    return draw(rng, rules.reward_family, rules.reward_parameter, mean, pulls)


@kernel
def trials_per_pull(rules: GameRules) -> int:
    return int(rules.reward_parameter) if rules.reward_family == Family.BINOMIAL else 1


@kernel
def trials_to_success(rules: GameRules, rng: np.random.Generator, agent: int, arm: int) -> int:
    """How many trials it takes for a reward to be positive."""
    mean = rules.pairs[row_of(rules, agent), arm].mean
    if mean <= 0:
        return FOREVER
    if mean >= 1 or rules.reward_family == Family.CONSTANT:
        return 1
    return 1 + int(min(math.log1p(-rng.random()) / math.log1p(-mean), FOREVER - 1024))


@kernel
def first_reward(
    rules: GameRules, rng: np.random.Generator, agent: int, arm: int, trials_left: int
) -> float:
    """Of the pull with that success, after which it had so many trials left."""
    mean = rules.pairs[row_of(rules, agent), arm].mean
    return (1 + binomial(rng, trials_left, mean)) / trials_per_pull(rules)


# The optimum: the heaviest matching of those present to distinct arms. `wins` counts pulls won.


def set_presence(rules: GameRules, leaving: list[int], entering: list[int]) -> int:
    """Returns how many are present now."""
    present, means = rules.agents["present"], rules.pairs["mean"]
    present[leaving], present[entering] = False, True
    if not (count := int(np.count_nonzero(present))):
        rules.arm_prices[:] = 0
    elif len(means) == 1:
        prices = common_prices(means[0], count)
        rules.agents["price"], rules.arm_prices[:], rules.pairs["shortfall"] = prices
    else:
        prices = matching_prices(means[present])
        rules.agents["price"][present], rules.arm_prices[:], rules.pairs["shortfall"][present] = (
            prices
        )
    return count


@kernel
def team_regret(rules: GameRules, wins: Ints, rounds: int, present: int) -> float:
    """`wins` is shaped as `rules.pairs`."""
    regret = 0.0
    for arm in range(wins.shape[1]):
        unused = rounds
        for row in range(len(wins)):
            regret += rules.pairs[row, arm].shortfall * wins[row, arm]
            unused -= wins[row, arm]
        regret += rules.arm_prices[arm] * unused
    for row in range(len(wins)):
        lost = rounds * (rules.agents[row].present if len(wins) > 1 else present)
        for arm in range(wins.shape[1]):
            lost -= wins[row, arm]
        regret += rules.agents[row].price * lost
    return regret


@kernel
def fair_share(rules: GameRules, present: int) -> float:
    """Of the optimum, for each agent that is present."""
    total = 0.0
    for price in rules.arm_prices:
        total += price
    if len(rules.pairs) == 1:
        return rules.agents[0].price + total / present
    for agent in rules.agents:
        total += agent.price * agent.present
    return total / present


@kernel
def agent_regret(rules: GameRules, agent: int, wins: Ints, rounds: int, share: float) -> float:
    regret, lost, pairs = 0.0, rounds, rules.pairs[row_of(rules, agent)]
    for arm in range(len(wins)):
        regret += (share - pairs[arm].mean) * wins[arm]
        lost -= wins[arm]
    return regret + share * lost


def is_optimal(rules: GameRules, arms: dict[int, int]) -> bool:
    """Whether the agents present, on these arms, have the optimum."""
    taken, shortfalls = set(arms.values()), rules.pairs["shortfall"]
    if len(taken) < len(arms) or not taken.issuperset(rules.arm_prices.nonzero()[0].tolist()):
        return False
    return not any(shortfalls.item(agent % len(shortfalls), arm) for agent, arm in arms.items())
