"""Dynamic Musical Chairs: start again every so often, in case the agents have changed."""

import math
from itertools import repeat

import numpy as np

from rayagents.plan import Plan, Stage, hop
from rayagents.protocols.musical_chairs import musical_chairs
from rayagents.toolkit.definition import Steps, protocol
from rayagents.toolkit.doubling import restarting
from rayagents.toolkit.initialisation import MAX_DRAWS


def _epoch(horizon: int, explore: int, epoch: int | None) -> int:
    """By default, an epoch's exploring costs about what one change of agents does."""
    return epoch or max(2 * explore, math.isqrt(horizon * explore))


def _busy_rounds(horizon: int, explore: int, epoch: int | None) -> tuple[int, int]:
    epoch = _epoch(horizon, explore, epoch)
    return horizon, min(horizon, math.ceil(horizon / epoch) * explore)


def _check(explore: int, epoch: int | None) -> None:
    if explore < 1 or (epoch is not None and epoch <= explore):
        raise ValueError("explore must be at least 1, and an epoch longer than that")


@protocol(
    source="Rosenski, Shamir and Szlak, ICML 2016",
    senses_collisions=True,
    shared_clock=True,
    common_start=False,
    nobody_leaves=False,
    check_options=_check,
    busy_rounds=_busy_rounds,
)
def dynamic_chairs(
    arms: int,
    horizon: int,
    entry: int,
    rng: np.random.Generator,
    explore: int = 3000,
    epoch: int | None = None,
) -> Steps[None]:
    """At the start of each epoch of the shared clock, all forget everything and play
    musical-chairs.

    One that enters in mid-epoch pulls uniformly until the next, which is our choice.
    """
    epoch = _epoch(entry + horizon, explore, epoch)
    current, waiting = entry // epoch, -entry % epoch
    for spent in range(0, waiting, MAX_DRAWS):
        pulls = rng.integers(arms, size=min(MAX_DRAWS, waiting - spent))
        yield Plan(Stage.EXPLORE, hop(pulls, len(pulls)), restart=current)
    first = current + 1 if waiting else current
    yield from restarting(lambda _: musical_chairs(arms, rng, explore), repeat(epoch), first)
