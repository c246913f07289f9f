"""MCTopM: musical chairs among the M arms of highest index."""

from typing import Any

import numpy as np

from rayagents.toolkit.indices import learn_and_rank
from rayagents.toolkit.policies import uniform_below
from rayagents.toolkit.top_m import draw_newcomer, in_top, index_policy


@index_policy(knows_players=True, senses_draws=True)
def mctopm(me: Any, per_arm: Any, rng: np.random.Generator) -> int:
    """Keep an arm while it is in TopM; once seated on it, do not yield to collisions."""
    learn_and_rank(me, per_arm, rng)
    if not in_top(me, per_arm):
        me.seated = False
        return draw_newcomer(me, per_arm, rng)
    if me.collided and not me.seated:
        return per_arm[uniform_below(me.players, rng)].ranked
    me.seated = True
    return me.arm
