"""What follows from a game's settings before it is played: its arms, and its random streams."""

import hashlib

import numpy as np

from rayagents.plan import Floats
from rayagents.settings.table import Instance


def stream_seed(instance: Instance, run: int, purpose: str, agent: int = 0) -> int:
    """Hashed, so that an agent cannot read M or its own number off its stream."""
    name = f"{instance.seed} {run} {instance.players} {instance.arms} {purpose} {agent}"
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=16).digest())


def arm_means(instance: Instance, run: int) -> Floats:
    rng = np.random.default_rng(stream_seed(instance, run, "instance"))
    means = _listed_means(instance, rng)
    return rng.permutation(means) if instance.order == "shuffled" else means


def _listed_means(instance: Instance, rng: np.random.Generator) -> Floats:
    players, arms = instance.players, instance.arms
    match instance.means.family, instance.means.numbers:
        case "gap", (gap,):
            return np.repeat([0.5 + gap / 2, 0.5 - gap / 2], [players, arms - players])
        case "linear", (first, last):
            return np.linspace(first, last, arms)
        case "uniform", ():
            return rng.random(arms)
    return np.array(instance.means.numbers, np.float64)


def objection(instance: Instance) -> str | None:
    """Why these settings make no game, if they do not."""
    if instance.players > instance.arms:
        return "there are more players than arms"
    may_be_negative = instance.players > 1 and not instance.means.bounded
    if may_be_negative and np.sort(arm_means(instance, 0))[-instance.players] < 0:
        return "one of the M best means is negative, so that a collision, which pays 0, is a gain"
    return None
