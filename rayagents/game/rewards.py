"""Drawing rewards. A sum of many pulls is drawn in one go, from its exact distribution."""

import math
from typing import Any

import numpy as np
from numba.typed import List

from rayagents.game.binomial import binomial
from rayagents.game.instances import stream_seed
from rayagents.jit import STREAM, kernel, monomorphic
from rayagents.settings.table import Instance
from rayagents.settings.values import Family


def streams(instance: Instance, run: int, purpose: str) -> Any:
    """Each agent's random stream, in a list that compiled code takes whole."""
    generators = _no_streams()
    for agent in range(instance.players):
        _append(generators, np.random.default_rng(stream_seed(instance, run, purpose, agent)))
    return generators


def renew_stream(generators: Any, agent: int, seed: int) -> None:
    _replace(generators, agent, np.random.default_rng(seed))


@monomorphic
def _replace(generators: Any, agent: int, rng: np.random.Generator) -> None:
    generators[agent] = rng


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
    return binomial(rng, pulls * trials, mean) / trials
