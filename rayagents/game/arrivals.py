"""Who is present when.

A game has M places, numbered as its agents are. Under `poisson` the first agent comes at round 0,
each newcomer takes the lowest free place as a wholly new agent, and one that finds none goes away.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rayagents.game.instances import paired_stream
from rayagents.settings.table import Instance


class Change(NamedTuple):
    """From one round on. An agent may leave a place in the very round that another enters it."""

    round: int
    leaving: list[int]
    entering: list[int]


def changes(instance: Instance, run: int) -> list[Change]:
    """In order, from round 0."""
    if instance.arrivals.kind == "together":
        return [Change(0, [], list(range(instance.players)))]
    found: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []), {0: ([], [])})
    for agent, entry, exit in _stays(instance, run):
        found[entry][1].append(agent)
        found[exit][0].append(agent)
    return [Change(at, *map(sorted, found[at])) for at in sorted(found) if at < instance.horizon]


def _stays(instance: Instance, run: int) -> Iterator[tuple[int, int, int]]:
    arrivals, horizon = instance.arrivals, instance.horizon
    for agent, (entry, exit) in enumerate(arrivals.stays):
        yield agent, entry, exit or horizon
    if arrivals.kind != "poisson":
        return
    rng, time = paired_stream(instance, run, "arrivals"), 0.0
    free, taken = list(range(instance.players)), list[tuple[int, int]]()
    while (entry := int(time)) < horizon:
        stay, gap = (-math.log1p(-draw) for draw in rng.random(2))
        while taken and taken[0][0] <= entry:
            heapq.heappush(free, heapq.heappop(taken)[1])
        if free:
            agent, exit = heapq.heappop(free), entry + max(1, round(stay * arrivals.mean_stay))
            heapq.heappush(taken, (exit, agent))
            yield agent, entry, exit
        time += gap * arrivals.mean_gap
