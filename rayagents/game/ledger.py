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
from rayagents.jit import kernel, monomorphic
from rayagents.plan import Floats, Ints, Stage

STAGES = len(Stage)
CURVE_POINTS = 100

CLOCK = np.dtype(
    [
        ("round", np.int64),  # rounds played
        ("horizon", np.int64),
        ("stage", np.int64),  # the stage that rounds are being booked to
        ("bits", np.int64),
        ("points", np.int64),  # points of the curve taken
        ("phases", np.int64),  # rows of `phases` in use
        ("phase", np.int64),  # the open row, or -1
        ("highest_restart", np.int64),  # the highest (restart, phase) that has a row
        ("highest_phase", np.int64),
        ("opening_regret", np.float64),  # communication regret when the open row was opened
        ("threshold", np.float64),  # the M-th best mean
    ],
    align=True,
)
_LABELS = ["stage", "restart", "phase", "rank", "players", "arms"]
_HISTORY = ["first_rank", "first_players", "committed_arm", "commit_round"]
VIEW = np.dtype([(name, np.int64) for name in _LABELS + _HISTORY], align=True)


class Ledger(NamedTuple):
    clock: NDArray[Any]
    views: NDArray[Any]
    """What each agent says of itself."""
    means: Floats
    stage_rounds: Ints
    stage_wins: Ints
    """Pulls without a collision, by stage and arm."""
    agent_wins: Ints
    """The same, by seat and arm."""
    curve_rounds: Ints
    curve_regret: Floats
    phases: NDArray[Any]


def open_ledger(means: Floats, players: int, horizon: int) -> Ledger:
    clock = np.zeros(1, CLOCK)
    clock["horizon"], clock["phase"], clock["threshold"] = horizon, -1, np.sort(means)[-players]
    views = np.full(players * len(_LABELS + _HISTORY), -1).view(VIEW)
    points = curve_rounds(horizon)
    return Ledger(
        clock,
        views,
        means,
        np.zeros(STAGES, np.int64),
        np.zeros((STAGES, len(means)), np.int64),
        np.zeros((players, len(means)), np.int64),
        points,
        np.zeros(len(points)),
        np.zeros(32, PHASE),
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
def declare(ledger: Ledger, seat: int, stage: int, restart: int, rank: int, players: int) -> None:
    """Take an agent's labels. Its first view after initialisation is kept, to be judged."""
    view = ledger.views[seat]
    if restart != view.restart:
        view.first_rank = view.committed_arm = -1
    view.stage, view.restart, view.rank, view.players = stage, restart, rank, players
    if view.first_rank < 0 <= rank and stage != Stage.INIT:
        view.first_rank, view.first_players = rank, players


@kernel
def declare_commitment(ledger: Ledger, seat: int, arm: int, after: int) -> None:
    """Take note of the arm that an agent will hold for ever after some rounds, or of -1."""
    view = ledger.views[seat]
    if arm != view.committed_arm:
        view.committed_arm, view.commit_round = arm, ledger.clock[0].round + after


@kernel
def choose_account(ledger: Ledger) -> None:
    """Book the coming rounds to the highest stage declared, and to that agent's phase."""
    clock, view = ledger.clock[0], ledger.views[0]
    for seat in range(1, len(ledger.views)):
        if ledger.views[seat].stage > view.stage:
            view = ledger.views[seat]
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
    row.arms = view.arms if view.arms > 0 else len(ledger.means)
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
def credit(ledger: Ledger, seat: int, arm: int, wins: int) -> None:
    ledger.stage_wins[ledger.clock[0].stage, arm] += wins
    ledger.agent_wins[seat, arm] += wins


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
    """Means are measured from the M-th best, so nothing cancels and best play adds exactly 0."""
    threshold, rounds = ledger.clock[0].threshold, ledger.stage_rounds[stage]
    regret, lost = 0.0, rounds * len(ledger.views)
    for arm in range(len(ledger.means)):
        edge, wins = ledger.means[arm] - threshold, ledger.stage_wins[stage, arm]
        regret += edge * (rounds - wins) if edge > 0 else -edge * wins
        lost -= wins
    return regret + threshold * lost


@monomorphic
def _close(ledger: Ledger, stage_regret: Floats, agent_regret: Floats) -> None:
    clock, players = ledger.clock[0], len(ledger.views)
    _settle_phase(ledger)
    for stage in range(STAGES):
        stage_regret[stage] = _regret(ledger, stage)
    surplus = 0.0
    for mean in ledger.means:
        surplus += max(0.0, mean - clock.threshold)
    share = clock.threshold + surplus / players
    for seat in range(players):
        if ledger.views[seat].commit_round >= clock.round:  # the horizon came first
            ledger.views[seat].committed_arm = -1
        lost = clock.round
        for arm in range(len(ledger.means)):
            agent_regret[seat] += (share - ledger.means[arm]) * ledger.agent_wins[seat, arm]
            lost -= ledger.agent_wins[seat, arm]
        agent_regret[seat] += share * lost


def close_ledger(ledger: Ledger, commits: bool) -> Outcome:
    """Read the ledger of a finished game. `commits` says whether the protocol means to."""
    clock, views = ledger.clock[0], ledger.views
    stage_regret, agent_regret = np.zeros(STAGES), np.zeros(len(views))
    _close(ledger, stage_regret, agent_regret)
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
        agent_regret=agent_regret,
        curve_rounds=ledger.curve_rounds,
        curve_regret=ledger.curve_regret,
        means=ledger.means,
    )


def _status(ledger: Ledger, commits: bool) -> Status:
    players = len(ledger.views)
    views = ledger.views[["first_rank", "first_players", "committed_arm"]].tolist()
    ranked = [(rank, counted) for rank, counted, _ in views if rank >= 0]
    if len(set(ranked)) < len(ranked) or any(counted != players for _, counted in ranked):
        return Status.INIT_FAILED
    arms = {arm for *_, arm in views}
    if -1 in arms:
        return Status.UNCOMMITTED if commits else Status.NEVER_COMMITS
    means = ledger.means.tolist()
    best = sorted(means[arm] for arm in arms) == sorted(means)[-players:]
    return Status.COMMITTED if best else Status.WRONG_ARMS
