"""Multiple-play Thompson sampling: the yardstick for what decentralisation costs."""

from typing import Any

import numpy as np

from rayagents.toolkit.policies import policy


@policy(
    per_arm={"wins": int, "losses": int},
    memory={"draw": float},
    centralised=True,
    senses_collisions=False,
    common_start=False,
    nobody_leaves=False,
    source="Komiyama, Honda and Nakagawa, ICML 2015",
    bounded_rewards=True,
)
def central_ts(team: Any, per_arm: Any, rng: np.random.Generator) -> None:
    """One mind draws from each arm's Beta(1 + wins, 1 + losses), and pulls the M highest.

    A reward between 0 and 1 counts as a win with that probability.
    """
    for me in team:
        if me.round:
            won = me.reward >= 1 or (me.reward > 0 and rng.random() < me.reward)
            per_arm[me.arm].wins += won
            per_arm[me.arm].losses += not won
        me.draw = -1
    lowest = 0  # the agent with the lowest draw so far
    for arm in range(len(per_arm)):
        draw = rng.beta(1.0 + per_arm[arm].wins, 1.0 + per_arm[arm].losses)
        if draw > team[lowest].draw:
            team[lowest].arm, team[lowest].draw = arm, draw
            for agent in range(len(team)):
                if team[agent].draw < team[lowest].draw:
                    lowest = agent
