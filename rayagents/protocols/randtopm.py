"""RandTopM: a random one of the M arms of highest index."""

from typing import Any

import numpy as np

from rayagents.toolkit.indices import learn_and_rank
from rayagents.toolkit.policies import uniform_below
from rayagents.toolkit.top_m import draw_newcomer, in_top, index_policy


@index_policy(knows_players=True, senses_draws=True)
def randtopm(me: Any, per_arm: Any, rng: np.random.Generator) -> int:
    """Keep an arm while it is in TopM; draw again in TopM after every collision."""
    learn_and_rank(me, per_arm, rng)
    if not in_top(me, per_arm):
        return draw_newcomer(me, per_arm, rng)
    return per_arm[uniform_below(me.players, rng)].ranked if me.collided else me.arm
