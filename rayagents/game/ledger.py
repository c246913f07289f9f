"""The server's account of a game.

The ledger counts pulls won, in integers, and turns them into regret only when it is read. So
no figure depends on how the rounds were grouped, and every engine writes the same row.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayagents.game.outcome import PHASE, Outcome, Status
from rayagents.game.rules import GameRules, agent_regret, is_optimal, team_regret
from rayagents.jit import kernel, monomorphic
from rayagents.plan import Floats, Ints, Stage

STAGES = len(Stage)
CURVE_POINTS = 100

CLOCK = np.dtype(
    [
        ("round", np.int64),  # rounds played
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
_LABELS = ["stage", "restart", "phase", "rank", "players", "arms"]
_HISTORY = ["first_rank", "first_players", "committed_arm", "commit_round"]
VIEW = np.dtype([(name, np.int64) for name in _LABELS + _HISTORY], align=True)


class Ledger(NamedTuple):
    rules: GameRules
    clock: NDArray[Any]
    views: NDArray[Any]
    """What each agent says of itself."""
    stage_rounds: Ints
    stage_wins: Ints
    """Pulls without a collision, by stage and arm."""
    agent_wins: Ints
    """The same, by agent and arm."""
    curve_rounds: Ints
    curve_regret: Floats
    phases: NDArray[Any]


def open_ledger(rules: GameRules) -> Ledger:
    clock = np.zeros(1, CLOCK)
    clock["phase"] = -1
    points, arms = curve_rounds(rules.horizon), len(rules.means)
    return Ledger(
        rules=rules,
        clock=clock,
        views=np.full(rules.players * len(_LABELS + _HISTORY), -1).view(VIEW),
        stage_rounds=np.zeros(STAGES, np.int64),
        stage_wins=np.zeros((STAGES, arms), np.int64),
        agent_wins=np.zeros((rules.players, arms), np.int64),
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
        view.first_rank, view.first_players = rank, players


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
    clock.stage = view.stage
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
    row.players = view.players if view.players > 0 else len(ledger.views)
    row.arms = view.arms if view.arms > 0 else len(ledger.rules.means)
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
    ledger.stage_wins[ledger.clock[0].stage, arm] += wins
    ledger.agent_wins[agent, arm] += wins


@kernel
def next_stop(ledger: Ledger) -> int:
    """The next round at which the ledger must be up to date. The last one is the horizon."""
    return ledger.curve_rounds[ledger.clock[0].points]


@kernel
def book(ledger: Ledger, rounds: int, senders: int) -> None:
    """Move the clock past rounds whose wins have been credited."""
    clock = ledger.clock[0]
    clock.round += rounds
    clock.bits += rounds * senders
    ledger.stage_rounds[clock.stage] += rounds
    if clock.stage == Stage.EXPLORE or clock.stage == Stage.COMM:
        row = ledger.phases[clock.phase]
        row.comm_bits += rounds * senders
        if clock.stage == Stage.COMM:
            row.comm_rounds += rounds
        else:
            row.explore_rounds += rounds
    if clock.round == next_stop(ledger):
        for stage in range(STAGES):
            ledger.curve_regret[clock.points] += _regret(ledger, stage)
        clock.points += 1


@kernel
def _regret(ledger: Ledger, stage: int) -> float:
    return team_regret(ledger.rules, ledger.stage_wins[stage], ledger.stage_rounds[stage])


@monomorphic
def _close(ledger: Ledger, stage_regret: Floats, agent_regrets: Floats) -> None:
    rounds = ledger.clock[0].round
    _settle_phase(ledger)
    for stage in range(STAGES):
        stage_regret[stage] = _regret(ledger, stage)
    for agent in range(len(ledger.views)):
        if ledger.views[agent].commit_round >= rounds:  # the horizon came first
            ledger.views[agent].committed_arm = -1
        agent_regrets[agent] = agent_regret(ledger.rules, ledger.agent_wins[agent], rounds)


def close_ledger(ledger: Ledger, commits: bool) -> Outcome:
    """Read the ledger of a finished game. `commits` says whether the protocol means to."""
    clock, views = ledger.clock[0], ledger.views
    stage_regret, agent_regrets = np.zeros(STAGES), np.zeros(len(views))
    _close(ledger, stage_regret, agent_regrets)
    arms = views["committed_arm"].copy()
    return Outcome(
        status=_status(ledger, commits),
        commit_round=int(views["commit_round"].max()) if arms.min() >= 0 else None,
        stage_rounds=ledger.stage_rounds,
        stage_regret=stage_regret,
        stage_collisions=ledger.stage_rounds * len(views) - ledger.stage_wins.sum(axis=1),
        bits=int(clock["bits"]),
        phases=ledger.phases[: clock["phases"]],
        agent_arms=arms,
        agent_regret=agent_regrets,
        curve_rounds=ledger.curve_rounds,
        curve_regret=ledger.curve_regret,
        means=ledger.rules.means,
    )


def _status(ledger: Ledger, commits: bool) -> Status:
    views = ledger.views[["first_rank", "first_players", "committed_arm"]].tolist()
    ranks = [rank for rank, _, _ in views if rank >= 0]
    # An agent may give its rank and leave its count of the team unsaid, as 0.
    counts = {counted for rank, counted, _ in views if rank >= 0 and counted > 0}
    if len(set(ranks)) < len(ranks) or counts - {ledger.rules.players}:
        return Status.INIT_FAILED
    arms = [arm for _, _, arm in views]
    if -1 in arms:
        return Status.UNCOMMITTED if commits else Status.NEVER_COMMITS
    return Status.COMMITTED if is_optimal(ledger.rules, arms) else Status.WRONG_ARMS
