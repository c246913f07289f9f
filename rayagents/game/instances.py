"""What follows from a game's settings before it is played: its arms, and its random streams."""

import hashlib

import numpy as np

from rayagents.plan import Floats
from rayagents.settings.means import MAX_MATRIX
from rayagents.settings.table import Instance
from rayagents.settings.values import Family

MAX_ARRIVALS = 100_000


def stream_seed(instance: Instance, run: int, purpose: str, agent: int = 0) -> int:
    """Hashed, so that an agent cannot read M or its own number off its stream."""
    return _seed(f"{instance.seed} {run} {instance.players} {instance.arms} {purpose} {agent}")


def choice_seed(instance: Instance, run: int, agent: int, entry: int) -> int:
    """For the agent that enters a place at a round."""
    return stream_seed(instance, run, f"choices {entry}" if entry else "choices", agent)


def paired_stream(instance: Instance, run: int, purpose: str) -> np.random.Generator:
    """One that does not change with M, so that games of different teams can be compared."""
    return np.random.default_rng(_seed(f"{instance.seed} {run} {instance.arms} {purpose}"))


def _seed(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=16).digest())


def arm_means(instance: Instance, run: int) -> Floats:
    """A mean for each arm or, for a matrix, a row of them for each agent."""
    spec, players, arms = instance.means, instance.players, instance.arms
    shape = (players, arms) if spec.family == "matrix" else (arms,)
    if spec.is_random:
        low, high = spec.numbers or (0, 1)
        return low + (high - low) * paired_stream(instance, run, "means").random(shape)
    match spec.family, spec.numbers:
        case "gap", (gap,):
            means = np.repeat([0.5 + gap / 2, 0.5 - gap / 2], [players, arms - players])
        case "linear", (first, last):
            means = np.linspace(first, last, arms)
        case _:
            means = np.reshape(np.array(spec.numbers, np.float64), shape)
    if instance.order == "given":
        return means
    order = np.random.default_rng(stream_seed(instance, run, "instance")).permutation(arms)
    return means.take(order, -1)


def objection(instance: Instance) -> str | None:
    """Why these settings make no game, if they do not."""
    means, arrivals, players = instance.means, instance.arrivals, instance.players
    if players > instance.arms:
        return "there are more players than arms"
    if {means.players, arrivals.players} - {None, players}:
        return "the means and the arrivals are for different numbers of agents"
    if means.family == "matrix" and players * instance.arms > MAX_MATRIX:
        return f"a matrix would have more than {MAX_MATRIX:,} means"
    if arrivals.mean_gap and instance.horizon > MAX_ARRIVALS * arrivals.mean_gap:
        return f"more than {MAX_ARRIVALS:,} agents would arrive"
    if arrivals.stays and min(entry for entry, _ in arrivals.stays) >= instance.horizon:
        return "no agent arrives before the horizon"
    if instance.sensing == "none" and instance.rewards.family == Family.GAUSSIAN:
        return "Gaussian rewards, never being 0, would give away every collision"
    if players > 1 and not means.bounded and _least_needed_mean(instance) < 0:
        return "one of the M best means is negative, so that a collision, which pays 0, is a gain"
    return None


def _least_needed_mean(instance: Instance) -> float:
    if instance.means.is_random or instance.means.family == "matrix":
        return min(instance.means.numbers)  # any may be needed
    return np.sort(arm_means(instance, 0))[-instance.players]
