"""Drawing rewards. A sum of many pulls is drawn in one go, from its exact distribution."""

import math
from typing import Any

import numpy as np
from numba.typed import List

from rayagents.jit import STREAM, kernel, monomorphic
from rayagents.settings.instance import Family, Instance


def reward_streams(instance: Instance, run: int) -> Any:
    return streams([instance.stream_seed(run, "rewards", seat) for seat in range(instance.players)])


def streams(seeds: list[int]) -> Any:
    """Random streams in a list that compiled code takes whole, without a look at each."""
    generators = _no_streams()
    for seed in seeds:
        _append(generators, np.random.default_rng(seed))
    return generators


@monomorphic
def _no_streams() -> Any:
    return List.empty_list(STREAM)


@monomorphic
def _append(generators: Any, rng: np.random.Generator) -> None:
    generators.append(rng)


@kernel
def draw(rng: np.random.Generator, family: int, parameter: float, mean: float, pulls: int) -> float:
    if family == Family.CONSTANT:
        return pulls * mean
    if family == Family.GAUSSIAN:
        return pulls * mean + parameter * math.sqrt(pulls) * rng.standard_normal()
    trials = int(parameter) if family == Family.BINOMIAL else 1
    if pulls * trials == 1:
        return 1.0 if rng.random() < mean else 0.0
    return rng.binomial(pulls * trials, mean) / trials
