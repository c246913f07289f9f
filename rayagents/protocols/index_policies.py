"""Four policies that play arms of high index, and dodge each other as they go.

TopM is an agent's M arms of highest index. All but `selfish` are told M and see an arm's draw
even when they collide, which SIC-MMAB does not.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from rayagents.protocols.indices import INDICES, STATISTICS, learn_and_rank
from rayagents.protocols.policy import policy, uniform_below

index_policy = partial(
    policy,
    per_arm=STATISTICS,
    options={"index": INDICES},
    memory={"seated": bool, "place": int},
    source="Besson and Kaufmann, ALT 2018",
    bounded_rewards=True,
)


@index_policy(knows_players=True, senses_draws=True)
def mctopm(me: Any, arms: Any, rng: np.random.Generator) -> int:
    """Keep an arm while it is in TopM; once seated on it, do not yield to collisions."""
    learn_and_rank(me, arms, rng)
    if not _in_top(me, arms):
        me.seated = False
        return _draw_newcomer(me, arms, rng)
    if me.collided and not me.seated:
        return arms[uniform_below(me.players, rng)].ranked
    me.seated = True
    return me.arm


@index_policy(knows_players=True, senses_draws=True)
def randtopm(me: Any, arms: Any, rng: np.random.Generator) -> int:
    """Keep an arm while it is in TopM; draw again in TopM after every collision."""
    learn_and_rank(me, arms, rng)
    if not _in_top(me, arms):
        return _draw_newcomer(me, arms, rng)
    return arms[uniform_below(me.players, rng)].ranked if me.collided else me.arm


@index_policy(knows_players=True, senses_draws=True)
def rhorand(me: Any, arms: Any, rng: np.random.Generator) -> int:
    """Play the arm whose index has one's own rank; draw a new rank after a collision."""
    learn_and_rank(me, arms, rng)
    if me.collided or not me.round:
        me.place = uniform_below(me.players, rng)
    return arms[me.place].ranked


@index_policy()
def selfish(me: Any, arms: Any, rng: np.random.Generator) -> int:
    """Play the highest index as if alone, taking a collision for a reward of 0."""
    learn_and_rank(me, arms, rng)
    return arms[0].ranked


def _in_top(me: Any, arms: Any) -> bool:
    for place in range(me.players):  # noqa: SIM110 (Numba compiles no generator expression)
        if arms[place].ranked == me.arm:
            return True
    return False


def _draw_newcomer(me: Any, arms: Any, rng: np.random.Generator) -> int:
    """Draw among the TopM arms whose previous index was at most that of the arm just left."""
    bar = arms[me.arm].previous_index if me.round else math.inf
    chosen, seen = -1, 0
    for place in range(me.players):
        arm = arms[place].ranked
        if arms[arm].previous_index <= bar:
            seen += 1
            if uniform_below(seen, rng) == 0:
                chosen = arm
    return chosen
