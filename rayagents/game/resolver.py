"""Resolving every round of every agent's plan, exactly, in far fewer steps than rounds.

These hold between any two calls of `play_stretch`:

- There is one clock, the ledger's. Every round before it has been resolved and booked for every
  agent, and no round after it has been looked at.
- Plans need not line up. The clock moves a *stretch* at a time, which ends as soon as any agent's
  piece does, or a block of its rewards, or the ledger needs a point of its curve or ends an era.
  Within it each agent holds an arm, hops with a fixed period, or signals between two arms.
- The clock never passes the end of a plan, nor the horizon. Plans that end at the horizon or
  beyond it are simply cut there. One that waits to be alone, for a collision or for a reward ends
  with the first such round, and so does the stretch.

Within a stretch, *holders*, who sit still whatever happens, are put on their arms once. Only the
others, the *movers*, are visited, a mask of rounds at a time. If nobody listens, one common period
is resolved and multiplied.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayagents.game.bits import MASK_ROUNDS, ones, read_bits, set_bits
from rayagents.game.cursors import NOBODY_THERE, next_piece
from rayagents.game.ledger import Ledger, book, credit, next_stop
from rayagents.game.rules import EVERY_ROUND, OCCUPANCY, clear, collided, pull, trials_per_pull
from rayagents.jit import kernel
from rayagents.jit.numba_private import count_ones
from rayagents.plan.words import FOREVER, SEGMENT_WORDS, Ints, Until
from rayagents.settings.values import Family

WORK_PER_CALL = 1 << 25
"""Pulls to resolve before returning to Python, so that progress shows and Ctrl-C works."""

MAX_PERIOD = 1 << 28
"""A period is resolved in one call, so a longer one is played round by round instead."""
VISIT = np.dtype([("agent", np.int64), ("arm", np.int64), ("rounds", np.int64)], align=True)


class Board(NamedTuple):
    cursors: NDArray[Any]
    """By agent."""
    occupancy: NDArray[Any]
    """By arm."""
    movers: Ints
    visits: NDArray[Any]
    """Which mover pulls which arm in which of the rounds being resolved."""
    owed: Ints
    """By agent and arm, the pulls won whose rewards are yet to be drawn."""
    trials_left: Ints
    """By agent and arm, until a reward is positive. Only plans that wait for one use them up."""


def empty_board(players: int, arms: int) -> Board:
    return Board(
        cursors=NOBODY_THERE.repeat(players),
        occupancy=np.zeros(arms, OCCUPANCY),
        movers=np.empty(players, np.int64),
        visits=np.empty(players * MASK_ROUNDS, VISIT),
        owed=np.zeros((players, arms), np.int64),
        trials_left=np.zeros((players, arms), np.int64),
    )


@kernel
def play_stretch(board: Board, ledger: Ledger, words: Ints) -> int:
    """Returns the work that it took."""
    now, end = ledger.clock[0].round, next_stop(ledger)
    movers, senders, period, may_stop = 0, 0, 1, False
    for agent in range(len(board.cursors)):
        cursor = board.cursors[agent]
        if cursor.absent:
            continue
        if cursor.piece_end == now:
            next_piece(cursor, words, now)
        end = min(end, cursor.piece_end, cursor.block_end)
        senders += cursor.sends
        if _is_mover(cursor):
            board.movers[movers] = agent
            movers += 1
            period = _common_period(period, cursor.period)
        else:
            occupancy = board.occupancy[cursor.arm]
            occupancy.holders, occupancy.holder = occupancy.holders + 1, agent
            clear(occupancy)
        if cursor.listens:
            period = FOREVER
        if cursor.until != Until.NOTHING:
            may_stop = True

    rounds, work = end - now, len(board.cursors)
    if movers:
        periods_left = max(rounds // period, 1)
        span = period if periods_left > 1 else min(rounds, WORK_PER_CALL // movers)
        # Where a plan may stop, one period shows if it does, and how many more it surely lasts.
        repeats = 1 if may_stop else periods_left
        rounds, stopped = 0, False
        while periods_left and not stopped:
            resolved, stopped, safe_rounds = _resolve(
                board, ledger, words, board.movers[:movers], now + rounds, span, repeats
            )
            rounds, work = rounds + resolved * repeats, work + movers * resolved
            periods_left -= repeats
            repeats = max(1, min(periods_left, safe_rounds // span))

    _credit_holders(board, ledger, words, rounds)
    book(ledger, rounds, senders)
    return work


@kernel
def _is_mover(cursor: Any) -> bool:
    return cursor.period > 1 or cursor.until != Until.NOTHING


@kernel
def _common_period(first: int, second: int) -> int:
    if first == second or first == 1:
        return second
    if second == 1:
        return first
    factor = second // math.gcd(first, second)
    return first * factor if factor <= MAX_PERIOD // first else FOREVER


@kernel
def _resolve(
    board: Board, ledger: Ledger, words: Ints, movers: Ints, now: int, span: int, repeats: int
) -> tuple[int, bool, int]:
    """Resolve `span` rounds and credit them `repeats` times, unless a plan stops them short.

    Also returns how many more such rounds can bring no reward that a plan waits for.
    """
    done, stopped, safe_rounds = 0, False, FOREVER
    trials = trials_per_pull(ledger.rules)
    while done < span and not stopped:
        count = min(span - done, MASK_ROUNDS)
        visits = board.visits[: list_visits(board, words, movers, now + done, count)]
        for visit in visits:
            pull(board.occupancy[visit.arm], visit.rounds)
        for visit in visits:
            board.cursors[visit.agent].collided |= collided(
                board.occupancy[visit.arm], visit.rounds
            )

        for visit in visits:
            if board.cursors[visit.agent].until == Until.REWARD:
                _try_for_reward(board, visit, trials, repeats)

        count, stopped = _stop_plans(board, movers, now + done, count)
        played = ones(count)
        for visit in visits:
            cursor = board.cursors[visit.agent]
            won = visit.rounds & ~cursor.collided
            _credit(board, ledger, visit.agent, visit.arm, count_ones(won & played) * repeats)
            if cursor.until == Until.REWARD and won:
                board.trials_left[visit.agent, visit.arm] += count_ones(won & ~played) * trials
                left = board.trials_left[visit.agent, visit.arm]
                safe_rounds = min(safe_rounds, (left - 1) // trials)
                if won & played & cursor.lucky_rounds:
                    cursor.lucky_arm = visit.arm
            occupancy = board.occupancy[visit.arm]
            if occupancy.holders == 1:
                hits = collided(occupancy, played)
                _hit_holder(board, ledger, words, occupancy.holder, hits, done, repeats)
            clear(occupancy)
        for mover in movers:
            cursor = board.cursors[mover]
            _hear(cursor, words, done, cursor.collided & played)
            cursor.collided = cursor.lucky_rounds = 0
        done += count
    return done, stopped, safe_rounds


@kernel
def _try_for_reward(board: Board, visit: Any, trials: int, repeats: int) -> None:
    """Use up the trials of a visit's pulls, and mark the pull that has the success, if one has."""
    cursor, left = board.cursors[visit.agent], board.trials_left[visit.agent, visit.arm]
    won = visit.rounds & ~cursor.collided
    board.trials_left[visit.agent, visit.arm] -= count_ones(won) * trials * repeats
    if 0 < left <= count_ones(won) * trials:
        for _ in range((left - 1) // trials):
            won &= won - 1
        cursor.lucky_rounds |= won & -won


@kernel
def list_visits(board: Board, words: Ints, agents: Ints, first: int, count: int) -> int:
    """Fill `board.visits` for `count` rounds of the current stretch, and say how many there are."""
    listed = 0
    for agent in agents:
        cursor = board.cursors[agent]
        elapsed = first - cursor.piece_start
        if cursor.period == 1:
            _visit(board.visits[listed], agent, cursor.arm, ones(count))
            listed += 1
        elif cursor.period == FOREVER:
            away = read_bits(words, 64 * cursor.base + cursor.bit + elapsed, count)
            _visit(board.visits[listed], agent, cursor.arm, away)
            _visit(board.visits[listed + 1], agent, cursor.home, ones(count) & ~away)
            listed += 2
        else:
            pattern = words[cursor.base + cursor.segment + SEGMENT_WORDS :]
            step = elapsed % cursor.period
            for offset in range(count):
                _visit(board.visits[listed + offset], agent, pattern[step], 1 << offset)
                step = step + 1 if step + 1 < cursor.period else 0
            listed += count
    return listed


@kernel
def _visit(visit: Any, agent: int, arm: int, rounds: int) -> None:
    visit.agent, visit.arm, visit.rounds = agent, arm, rounds


@kernel
def _stop_plans(board: Board, movers: Ints, first: int, count: int) -> tuple[int, bool]:
    """End the plans that are first to meet what they wait for, and the rounds with them."""
    stops = 0
    for mover in movers:
        stops |= _awaited_rounds(board.cursors[mover]) & ones(count)
    if not stops:
        return count, False
    earliest = stops & -stops
    count = count_ones(earliest - 1) + 1
    for mover in movers:
        cursor = board.cursors[mover]
        if _awaited_rounds(cursor) & earliest:
            cursor.plan_end, cursor.stopped = first + count, True
    return count, True


@kernel
def _awaited_rounds(cursor: Any) -> int:
    if cursor.until == Until.COLLISION:
        return cursor.collided
    return ~cursor.collided if cursor.until == Until.ALONE else cursor.lucky_rounds


@kernel
def _credit(board: Board, ledger: Ledger, agent: int, arm: int, wins: int) -> None:
    credit(ledger, agent, arm, wins)
    cursor = board.cursors[agent]
    # The pulls before a first reward are known to have paid nothing, unless rewards are constant.
    known = cursor.until == Until.REWARD and ledger.rules.reward_family != Family.CONSTANT
    if cursor.earns and not known:
        board.owed[agent, arm] += wins


@kernel
def _hit_holder(
    board: Board, ledger: Ledger, words: Ints, holder: int, hits: int, offset: int, repeats: int
) -> None:
    """A lone holder is credited with its whole stretch, less the rounds in which it was hit."""
    if hits:
        cursor = board.cursors[holder]
        _credit(board, ledger, holder, cursor.arm, -count_ones(hits) * repeats)
        _hear(cursor, words, offset, hits)


@kernel
def _hear(cursor: Any, words: Ints, offset: int, hits: int) -> None:
    if cursor.listens and hits:
        set_bits(words, 64 * (cursor.base + cursor.room) + cursor.heard + offset, hits)


@kernel
def _credit_holders(board: Board, ledger: Ledger, words: Ints, rounds: int) -> None:
    for agent in range(len(board.cursors)):
        cursor = board.cursors[agent]
        if cursor.absent:
            continue
        if not _is_mover(cursor):
            if not collided(board.occupancy[cursor.arm], EVERY_ROUND):
                _credit(board, ledger, agent, cursor.arm, rounds)
            elif cursor.listens:
                for offset in range(0, rounds, MASK_ROUNDS):
                    _hear(cursor, words, offset, ones(min(rounds - offset, MASK_ROUNDS)))
        if cursor.listens:
            cursor.heard += rounds
    for cursor in board.cursors:
        occupancy = board.occupancy[cursor.arm]
        occupancy.holders = 0
        clear(occupancy)
