"""Rough forecasts of what a game takes to play, for limits, scheduling and the time left.

The constants were fitted on one core of the machine in docs/performance.md. The scheduler
replaces them with measurements as soon as it has any.
"""

import math
from functools import lru_cache

from rayagents.analysis.theory import noise_free_phases
from rayagents.engine.cell import Cell
from rayagents.game.instances import arm_means
from rayagents.runtime.costs import SECONDS_PER_PLAN
from rayagents.runtime.jobs import Forecast

MAX_GAME_BYTES = 16 << 30

SECONDS_PER_PULL = 8e-9
SECONDS_PER_PLANNED_CHOICE = 27e-9
SECONDS_PER_STEP = 50e-9
SECONDS_PER_COSTLY_INDEX = 50e-9
SECONDS_PER_PLAIN_INDEX = 6e-9

COPIES = 4
"""A message is held by the server, in its reply, in transit and by the agent."""


@lru_cache(maxsize=1 << 17)
def forecast(cell: Cell) -> Forecast:
    instance = cell.instance
    state_bytes = 16_000 + instance.players * (6_000 + 100 * instance.arms)
    state_bytes += 2 * len(str(instance.means))  # each row spells them out
    return (_planned if cell.protocol.runner.plans_ahead else _reactive)(cell, state_bytes)


def _reactive(cell: Cell, state_bytes: int) -> Forecast:
    instance, index = cell.instance, cell.protocol.options.get("index", "")
    steps = instance.horizon * instance.players
    costly = index == "klucb" or cell.protocol.traits.centralised
    per_index = SECONDS_PER_COSTLY_INDEX if costly else SECONDS_PER_PLAIN_INDEX
    minds = 1 if cell.protocol.traits.centralised else instance.players
    seconds = steps * SECONDS_PER_STEP + instance.horizon * minds * instance.arms * per_index
    return Forecast(seconds, state_bytes, steps, instance.horizon, reacts=True, reliable=True)


def _planned(cell: Cell, state_bytes: int) -> Forecast:
    protocol, instance = cell.protocol, cell.instance
    players, arms, horizon = instance.players, instance.arms, instance.horizon
    rules = protocol.traits.theory
    pool_rounds = rules.pool_rounds if rules else protocol.traits.pool_rounds
    phases, talk, width = 1, 0, max(2, (horizon // arms // players).bit_length() * 2 // 3)
    if instance.means.family == "matrix":
        rules = None
    if rules and (expected := noise_free_phases(rules, arm_means(instance, 0), players, horizon)):
        phases, talk = len(expected), sum(phase.comm_rounds for phase in expected)
        width = expected[-1].phase + 2  # noise can add a phase
    longest = pool_rounds(players, arms, width) if pool_rounds else 0

    restarts = math.log2(horizon + 1) / 2 if protocol.anytime == "geometric" else 1
    exchanges = math.ceil(restarts * (3 + 2 * phases))
    plans = players * exchanges
    if protocol.traits.plans:  # its agents do not plan in step
        plans = exchanges = math.ceil(restarts * protocol.traits.plans(players, arms, horizon))
    if instance.arrivals.kind != "together":  # each agent starts in its own time
        gap, stay = instance.arrivals.mean_gap, instance.arrivals.mean_stay
        turnover = 1 + min(horizon / (gap * players), horizon / stay) if gap else 1
        plans = exchanges = math.ceil(plans * turnover)
    pulls = restarts * ((talk or min(longest, horizon)) + (20 + 4 * phases) * players * arms)
    choices = players * protocol.busy_rounds(horizon)[1]
    seconds = plans * SECONDS_PER_PLAN + pulls * SECONDS_PER_PULL
    bits = longest + 4 * players * arms * width
    segment_bytes = 200 * longest // (arms * width)
    return Forecast(
        seconds=seconds + choices * SECONDS_PER_PLANNED_CHOICE,
        game_bytes=state_bytes + COPIES * (bits // 8 + segment_bytes),
        plans=plans,
        exchanges=exchanges,
        reacts=False,
        reliable=bool(rules),
    )
