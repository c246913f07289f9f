"""RandTopM: a random one of the M arms of highest index."""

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
def randtopm(me: Any, per_arm: Any, rng: np.random.Generator) -> int:
    """Keep an arm while it is in TopM; draw again in TopM after every collision."""
    learn_and_rank(me, per_arm)
    arm = smpybandits_choice(me, per_arm, rng)
    if arm >= 0:
        return arm
    if not in_top(me, per_arm, rng):
        return draw_newcomer(me, per_arm, rng)
    return draw_in_top(me, per_arm, rng) if me.collided else me.arm
