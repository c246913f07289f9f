"""Drawing rewards. A sum of many pulls is drawn in one go, from its exact distribution."""

import math

import numpy as np

from rayagents.game.binomial import binomial
from rayagents.jit import kernel
from rayagents.settings.values import Family


@kernel
def draw(rng: np.random.Generator, family: int, parameter: float, mean: float, pulls: int) -> float:
    if family == Family.CONSTANT:
        return pulls * mean
    if family == Family.GAUSSIAN:
        return pulls * mean + parameter * math.sqrt(pulls) * rng.standard_normal()
    trials = int(parameter) if family == Family.BINOMIAL else 1
    if pulls * trials == 1:
        return 1.0 if rng.random() < mean else 0.0
    return binomial(rng, pulls * trials, mean) / trials
