"""Rough forecasts of what a game takes to play, for limits, scheduling and the time left.

The constants were fitted on one core of the machine in docs/performance.md. The scheduler
replaces them with measurements as soon as it has any.
"""

import math
from functools import lru_cache
from typing import NamedTuple

from rayagents.analysis.theory import noise_free_phases
from rayagents.engine.cell import Cell

MAX_GAME_BYTES = 16 << 30

SECONDS_PER_PLAN = 40e-6
SECONDS_PER_PULL = 8e-9
SECONDS_PER_STEP = 50e-9
SECONDS_PER_INDEX = {"klucb": 50e-9}
SECONDS_PER_PLAIN_INDEX = 6e-9
SECONDS_PER_CALL = 1e-3

COPIES = 4
"""A message is held by the server, in its reply, in transit and by the agent."""


class Forecast(NamedTuple):
    seconds: float
    game_bytes: int


@lru_cache(maxsize=1 << 17)
def forecast(cell: Cell) -> Forecast:
    protocol, instance = cell.protocol, cell.instance
    players, arms, horizon = instance.players, instance.arms, instance.horizon
    state_bytes = 16_000 + players * (6_000 + 100 * arms)
    if protocol.layout:
        per_index = SECONDS_PER_INDEX.get(
            protocol.options.get("index", ""), SECONDS_PER_PLAIN_INDEX
        )
        return Forecast(horizon * players * (SECONDS_PER_STEP + arms * per_index), state_bytes)

    rules = protocol.traits.theory
    pool_rounds = rules.pool_rounds if rules else protocol.traits.pool_rounds
    phases, talk, width = 1, 0, max(2, (horizon // arms // players).bit_length() * 2 // 3)
    if rules and (expected := noise_free_phases(rules, instance.arm_means(0), players, horizon)):
        phases, talk = len(expected), sum(phase.comm_rounds for phase in expected)
        width = expected[-1].phase + 2  # noise can add a phase
    longest = pool_rounds(players, arms, width) if pool_rounds else 0

    restarts = math.log2(horizon + 1) / 2 if protocol.anytime == "geometric" else 1
    plans = players * (3 + 2 * phases)
    pulls = (talk or min(longest, horizon)) + (20 + 4 * phases) * players * arms
    bits = longest + 4 * players * arms * width
    segment_bytes = 200 * longest // (arms * width)
    return Forecast(
        restarts * (plans * SECONDS_PER_PLAN + pulls * SECONDS_PER_PULL),
        state_bytes + COPIES * (bits // 8 + segment_bytes),
    )


def exchanges_every_round(cell: Cell, engine: str) -> bool:
    return engine == "lockstep" or (engine == "actors" and cell.protocol.layout is not None)


def seconds_on(cell: Cell, engine: str, games: int) -> float:
    """CPU-seconds for some games of a cell. Games that share a table share its calls."""
    if not exchanges_every_round(cell, engine):
        return games * forecast(cell).seconds
    per_pull = SECONDS_PER_CALL + games * SECONDS_PER_PLAN
    return cell.instance.horizon * cell.instance.players * per_pull
