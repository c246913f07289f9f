"""Rough forecasts of what a game takes to play, for limits, scheduling and the time left.

The constants were fitted on one core of the machine in docs/performance.md. The scheduler
replaces them with measurements as soon as it has any.
"""

import math
from dataclasses import replace
from functools import lru_cache, partial

from rayagents.agents.runner import own_options
from rayagents.analysis.theory import Phase, noise_free_phases
from rayagents.engine.cell import Cell
from rayagents.game.instances import arm_means
from rayagents.runtime.costs import SECONDS_PER_PLAN
from rayagents.runtime.jobs import Forecast
from rayagents.settings.reading import one_instance
from rayagents.settings.values import Means
from rayagents.toolkit.elimination import Rules

MAX_GAME_BYTES = 16 << 30

SECONDS_PER_PULL = 3e-9
SECONDS_PER_PLANNED_CHOICE = 27e-9
SECONDS_PER_STEP = 50e-9
SECONDS_PER_INDEX = 40e-9

COPIES = 4
"""A message is held by the server, in its reply, in transit and by the agent."""


@lru_cache(maxsize=1 << 17)
def forecast(cell: Cell) -> Forecast:
    instance = cell.instance
    state_bytes = 16_000 + instance.players * (6_000 + 220 * instance.arms)
    state_bytes += 2 * len(str(instance.means))  # each row spells them out
    return (_planned if cell.protocol.runner.plans_ahead else _reactive)(cell, state_bytes)


def _reactive(cell: Cell, state_bytes: int) -> Forecast:
    instance = cell.instance
    steps = instance.horizon * instance.players
    # Each arm is looked at in the early rounds, and in a share of the others.
    looks = instance.arms * min(steps, 20_000 * instance.players + instance.horizon // 2)
    seconds = steps * SECONDS_PER_STEP + looks * SECONDS_PER_INDEX
    return Forecast(seconds, state_bytes, steps, instance.horizon, reacts=True, reliable=True)


def _planned(cell: Cell, state_bytes: int) -> Forecast:
    protocol, instance = cell.protocol, cell.instance
    players, arms, horizon = instance.players, instance.arms, instance.horizon
    rules = protocol.traits.theory
    pool_rounds = rules.pool_rounds if rules else None
    if not rules and protocol.traits.pool_rounds:
        pool_rounds = partial(protocol.traits.pool_rounds, **own_options(protocol.options))
    talk, width = 0, max(2, (horizon // arms // players).bit_length() * 2 // 3)
    phases = width // 2 if pool_rounds else 1
    sizes = map(_roughly, (players, arms, horizon))
    predictable = rules and rules.is_predictable and instance.means.family != "matrix"
    if predictable and (expected := _noise_free(rules, instance.means, *sizes)):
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


@lru_cache(maxsize=1 << 14)
def _noise_free(rules: Rules, means: Means, players: int, arms: int, horizon: int) -> list[Phase]:
    arms = means.arms or max(arms, players + 1)
    game = replace(one_instance(min(players, arms), arms, order="given"), means=means)
    return noise_free_phases(rules, arm_means(game, 0), game.players, horizon)


def _roughly(count: int) -> int:
    """To three binary digits, so that the cells of a huge grid share their forecasts."""
    dropped = max(0, count.bit_length() - 3)
    return round(count / 2**dropped) << dropped


def row_bytes(cell: Cell) -> int:
    """In memory, with its curve and a usual number of phases."""
    instance = cell.instance
    means = instance.arms * (instance.players if instance.means.family == "matrix" else 1)
    return 3_500 + 8 * means + 16 * instance.players + len(str(instance.means))
