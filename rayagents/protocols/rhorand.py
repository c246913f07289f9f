"""RhoRand: a random rank, and the arm whose index has that rank."""

from typing import Any

import numpy as np

from rayagents.toolkit.policies import uniform_below
from rayagents.toolkit.ranking import learn_and_rank
from rayagents.toolkit.top_m import arm_at, index_policy


@index_policy(knows_players=True, senses_collisions=True, senses_draws=True)
def rhorand(me: Any, per_arm: Any, rng: np.random.Generator) -> int:
    """Play the arm whose index has one's own rank; draw a new rank after a collision."""
    learn_and_rank(me, per_arm)
    if me.collided or not me.round:
        me.own_place = uniform_below(me.players, rng)
    return arm_at(me, per_arm, me.own_place, rng)
