"""The server's account of a game.

The ledger counts pulls won, in integers, and turns them into regret only when it is read, or when
the agents present change, which ends an *era*. So no figure depends on how the rounds were grouped,
and every engine writes the same row.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayagents.game.outcome import PHASE
from rayagents.game.rules import GameRules, agent_regret, fair_share, row_of, team_regret
from rayagents.jit import kernel, monomorphic
from rayagents.plan import Floats, Ints, Stage

STAGE_COUNT = len(Stage)
CURVE_POINTS = 100

CLOCK = np.dtype(
    [
        ("round", np.int64),  # rounds played
        ("era_end", np.int64),
        ("present", np.int64),  # agents, in this era
        ("stage", np.int64),  # the stage that rounds are being booked to
        ("bits", np.int64),
        ("points", np.int64),  # points of the curve taken
        ("phases", np.int64),  # rows of `phases` in use
        ("phase", np.int64),  # the open row, or -1
        ("highest_restart", np.int64),  # the highest (restart, phase) that has a row
        ("highest_phase", np.int64),
        ("opening_regret", np.float64),  # communication regret when the open row was opened
    ],
    align=True,
)
STAGE = np.dtype(
    [
        ("era_rounds", np.int64),
        ("rounds", np.int64),  # in the eras that have ended, as are the next two
        ("collisions", np.int64),
        ("regret", np.float64),
    ],
    align=True,
)
_LABELS = ["stage", "restart", "phase", "rank", "players", "arms"]
_HISTORY = ["first_rank", "miscount", "committed_arm", "commit_round"]
VIEW = np.dtype([(name, np.int64) for name in _LABELS + _HISTORY], align=True)
NOTHING_SAID = np.full(len(_LABELS + _HISTORY), -1).view(VIEW)


class Ledger(NamedTuple):
    rules: GameRules
    clock: NDArray[Any]
    views: NDArray[Any]
    """What each agent says of itself."""
    stages: NDArray[Any]
    stage_wins: Ints
    """Pulls without a collision in this era, by stage, row of means and arm."""
    agent_wins: Ints
    """The same, by agent and arm."""
    curve_rounds: Ints
    curve_regret: Floats
    phases: NDArray[Any]


def open_ledger(rules: GameRules) -> Ledger:
    clock = np.zeros(1, CLOCK)
    clock["phase"] = -1
    points, players = curve_rounds(rules.horizon), len(rules.agents)
    return Ledger(
        rules=rules,
        clock=clock,
        views=NOTHING_SAID.repeat(players),
        stages=np.zeros(STAGE_COUNT, STAGE),
        stage_wins=np.zeros((STAGE_COUNT, *rules.pairs.shape), np.int64),
        agent_wins=np.zeros((players, len(rules.arm_prices)), np.int64),
        curve_rounds=points,
        curve_regret=np.zeros(len(points)),
        phases=np.zeros(32, PHASE),
    )


@lru_cache(maxsize=64)
def curve_rounds(horizon: int) -> Ints:
    """Half the points are evenly spaced and half geometrically, to suit either kind of axis."""
    half = CURVE_POINTS // 2
    even = {-(-horizon * step // half) for step in range(1, half + 1)}
    # Six digits, so that no platform's last bit of `pow` moves a point.
    geometric = {math.ceil(float(f"{horizon ** (step / half):.6g}")) for step in range(half)}
    return np.array(sorted(even | geometric), np.int64)


@kernel
def declare(ledger: Ledger, agent: int, stage: int, restart: int, rank: int, players: int) -> None:
    """Take an agent's labels. Its first view after initialisation is kept, to be judged."""
    view = ledger.views[agent]
    if restart != view.restart:
        view.first_rank = view.committed_arm = -1
    view.stage, view.restart, view.rank, view.players = stage, restart, rank, players
    if view.first_rank < 0 <= rank and stage != Stage.INIT:
        # An agent may give its rank and leave its count of the team unsaid, as 0.
        view.first_rank, view.miscount = rank, players > 0 and players != ledger.clock[0].present


@kernel
def declare_commitment(ledger: Ledger, agent: int, arm: int, after: int) -> None:
    """Take note of the arm that an agent will hold for ever after some rounds, or of -1."""
    view = ledger.views[agent]
    if arm != view.committed_arm:
        view.committed_arm, view.commit_round = arm, ledger.clock[0].round + after


@kernel
def choose_account(ledger: Ledger) -> None:
    """Book the coming rounds to the highest stage declared, and to that agent's phase."""
    clock, view = ledger.clock[0], ledger.views[0]
    for agent in range(1, len(ledger.views)):
        if ledger.views[agent].stage > view.stage:
            view = ledger.views[agent]
    clock.stage = max(view.stage, Stage.EXPLOIT.value)  # nobody may be present
    if view.stage != Stage.EXPLORE and view.stage != Stage.COMM:
        return
    if clock.phase < 0 or not _is_phase(ledger.phases[clock.phase], view):
        _settle_phase(ledger)
        clock.phase = _phase_row(ledger, view)


@kernel
def _is_phase(row: Any, view: Any) -> bool:
    return row.restart == view.restart and row.phase == view.phase


@kernel
def _phase_row(ledger: Ledger, view: Any) -> int:
    clock = ledger.clock[0]
    if (view.restart, view.phase) > (clock.highest_restart, clock.highest_phase):
        clock.highest_restart, clock.highest_phase = view.restart, view.phase
    else:  # agents that are out of step come back to earlier phases
        for index in range(clock.phases - 1, -1, -1):
            if _is_phase(ledger.phases[index], view):
                return index
    row = ledger.phases[clock.phases]
    row.restart, row.phase = view.restart, view.phase
    row.players = view.players if view.players > 0 else clock.present
    row.arms = view.arms if view.arms > 0 else len(ledger.rules.arm_prices)
    clock.phases += 1
    return clock.phases - 1


@kernel
def _settle_phase(ledger: Ledger) -> None:
    clock = ledger.clock[0]
    so_far = _regret(ledger, Stage.COMM.value)
    if clock.phase >= 0:
        ledger.phases[clock.phase].comm_regret += so_far - clock.opening_regret
    clock.opening_regret = so_far


@kernel
def credit(ledger: Ledger, agent: int, arm: int, wins: int) -> None:
    ledger.stage_wins[ledger.clock[0].stage, row_of(ledger.rules, agent), arm] += wins
    ledger.agent_wins[agent, arm] += wins


@kernel
def next_stop(ledger: Ledger) -> int:
    """The next round at which the ledger must be up to date. The last one is the horizon."""
    return min(ledger.curve_rounds[ledger.clock[0].points], ledger.clock[0].era_end)


@kernel
def book(ledger: Ledger, rounds: int, senders: int) -> None:
    """Move the clock past rounds whose wins have been credited."""
    clock = ledger.clock[0]
    clock.round += rounds
    clock.bits += rounds * senders
    ledger.stages[clock.stage].era_rounds += rounds
    if clock.stage == Stage.EXPLORE or clock.stage == Stage.COMM:
        row = ledger.phases[clock.phase]
        row.comm_bits += rounds * senders
        if clock.stage == Stage.COMM:
            row.comm_rounds += rounds
        else:
            row.explore_rounds += rounds
    if clock.round == ledger.curve_rounds[clock.points]:
        for stage in range(STAGE_COUNT):
            ledger.curve_regret[clock.points] += _regret(ledger, stage)
        clock.points += 1


@kernel
def _regret(ledger: Ledger, stage: int) -> float:
    account, wins = ledger.stages[stage], ledger.stage_wins[stage]
    if not account.era_rounds:
        return account.regret
    present = ledger.clock[0].present
    return account.regret + team_regret(ledger.rules, wins, account.era_rounds, present)


@monomorphic
def close_era(ledger: Ledger, agent_regrets: Floats) -> None:
    """Turn the era's pulls into regret, while its prices still hold."""
    rules, present, rounds = ledger.rules, ledger.clock[0].present, 0
    if ledger.clock[0].round == rules.horizon:
        _settle_phase(ledger)
    for stage in range(STAGE_COUNT):
        account, wins = ledger.stages[stage], ledger.stage_wins[stage]
        account.regret = _regret(ledger, stage)
        account.rounds += account.era_rounds
        account.collisions += account.era_rounds * present - _take_all(wins)
        rounds += account.era_rounds
        account.era_rounds = 0
    share = fair_share(rules, present)
    for agent in range(len(rules.agents)):
        if rules.agents[agent].present:
            agent_regrets[agent] += agent_regret(
                rules, agent, ledger.agent_wins[agent], rounds, share
            )
    _take_all(ledger.agent_wins)


@kernel
def _take_all(wins: Ints) -> int:
    total = 0
    for row in range(wins.shape[0]):
        for arm in range(wins.shape[1]):
            if wins[row, arm]:  # memory that is never written to is never taken up
                total += wins[row, arm]
                wins[row, arm] = 0
    return total
