"""Selfish: a single-agent policy that takes no notice of the others."""

from typing import Any

import numpy as np

from rayagents.toolkit.ranking import learn_and_rank
from rayagents.toolkit.top_m import arm_at, index_policy


@index_policy(senses_collisions=False, common_start=False, nobody_leaves=False)
def selfish(me: Any, per_arm: Any, rng: np.random.Generator) -> int:
    """Play the highest index as if alone, taking a collision for a reward of 0."""
    learn_and_rank(me, per_arm)
    return arm_at(me, per_arm, 0, rng)
