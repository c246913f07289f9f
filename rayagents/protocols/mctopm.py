"""MCTopM: musical chairs among the M arms of highest index."""

from typing import Any

import numpy as np

from rayagents.toolkit.ranking import learn_and_rank
from rayagents.toolkit.top_m import (
    draw_in_top,
    draw_newcomer,
    in_top,
    smpybandits_choice,
    top_m_policy,
)


@top_m_policy()
def mctopm(me: Any, per_arm: Any, rng: np.random.Generator) -> int:
    """Keep an arm while it is in TopM; once seated on it, do not yield to collisions."""
    learn_and_rank(me, per_arm)
    arm = smpybandits_choice(me, per_arm, rng)
    if arm >= 0:
        return arm
    if not in_top(me, per_arm, rng):
        me.seated = False
        return draw_newcomer(me, per_arm, rng)
    if me.collided and not me.seated:
        return draw_in_top(me, per_arm, rng)
    me.seated = True
    return me.arm
