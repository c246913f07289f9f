"""Resolving every round of every agent's plan, exactly, in far fewer steps than rounds.

These hold between any two calls of `advance`:

- There is one clock, the ledger's. Every round before it has been resolved and booked for every
  agent, and no round after it has been looked at.
- Plans need not line up. The clock moves a *stretch* at a time, which ends as soon as any agent's
  piece does, or the ledger needs a point of its curve. Within it each agent holds an arm, hops
  with a fixed period, or signals between two arms.
- The clock never passes the end of a plan, nor the horizon. Plans that end at the horizon or
  beyond it are simply cut there.

Within a stretch, holders are put on their arms once and only movers are visited, a mask of rounds
at a time. If nobody listens, one common period is resolved and multiplied.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayagents.game import collisions
from rayagents.game.bits import MASK_ROUNDS, count_ones, ones, read_bits, set_bits
from rayagents.game.cursors import SEAT, next_piece
from rayagents.game.ledger import Ledger, book, credit, next_stop
from rayagents.jit import kernel
from rayagents.plan.words import FOREVER, SEGMENT_WORDS, Ints

WORK_PER_CALL = 1 << 25
"""Pulls to resolve before returning to Python, so that progress shows and Ctrl-C works."""

MAX_PERIOD = 1 << 28
"""A period is resolved in one call, so a longer one is played round by round instead."""
VISIT = np.dtype([("seat", np.int64), ("arm", np.int64), ("rounds", np.int64)], align=True)


class Board(NamedTuple):
    seats: NDArray[Any]
    arms: NDArray[Any]
    movers: Ints
    visits: NDArray[Any]
    """Which mover pulls which arm in which of the rounds being resolved."""
    owed: Ints
    """By seat and arm, the pulls whose rewards are yet to be drawn."""
    senses_draws: bool
    """Whether agents see an arm's draw even when they collide."""


def empty_board(players: int, arms: int, senses_draws: bool) -> Board:
    return Board(
        np.zeros(players, SEAT),
        np.zeros(arms, collisions.ARM),
        np.empty(players, np.int64),
        np.empty(players * MASK_ROUNDS, VISIT),
        np.zeros((players, arms), np.int64),
        senses_draws,
    )


@kernel
def advance(board: Board, ledger: Ledger, words: Ints) -> None:
    """Play until some plan ends, or the horizon comes, or enough work is done for one call."""
    clock, work = ledger.clock[0], 0
    while clock.round < clock.horizon and work < WORK_PER_CALL:
        work += _play_stretch(board, ledger, words)
        for seat in board.seats:
            if seat.plan_end == clock.round:
                return


@kernel
def _play_stretch(board: Board, ledger: Ledger, words: Ints) -> int:
    now, end = ledger.clock[0].round, next_stop(ledger)
    movers, seekers, senders, period = 0, 0, 0, 1
    for index in range(len(board.seats)):
        seat = board.seats[index]
        if seat.piece_end == now:
            next_piece(seat, words, now)
        end = min(end, seat.piece_end)
        senders += seat.sends
        if _moves(seat):
            board.movers[movers] = index
            movers += 1
            period = _common_period(period, seat.period)
        else:
            arm = board.arms[seat.arm]
            arm.holders, arm.holder = arm.holders + 1, index
            collisions.clear(arm)
        if seat.listens:
            period = FOREVER
        seekers += seat.seeks

    rounds, resolved = end - now, 0
    if movers:
        repeats = max(rounds // period, 1)
        span = period if repeats > 1 else min(rounds, WORK_PER_CALL // movers)
        # Seekers get one period to end their plans in. If none does, none ever will.
        rounds, stopped, weight = 0, False, 1 if seekers else repeats
        while weight and not stopped:
            resolved, stopped = _resolve(board, ledger, words, board.movers[:movers], span, weight)
            rounds += resolved * weight
            weight = repeats = repeats - weight

    _credit_holders(board, ledger, words, rounds)
    book(ledger, rounds, senders)
    return len(board.seats) + movers * resolved


@kernel
def _moves(seat: Any) -> bool:
    return seat.period > 1 or seat.seeks > 0


@kernel
def _common_period(first: int, second: int) -> int:
    if first == second or first == 1:
        return second
    factor = second // math.gcd(first, second)
    return first * factor if factor <= MAX_PERIOD // first else FOREVER


@kernel
def _resolve(
    board: Board, ledger: Ledger, words: Ints, movers: Ints, span: int, repeats: int
) -> tuple[int, bool]:
    """Resolve `span` rounds and credit them `repeats` times, unless a seeker stops them short."""
    now, done, stopped = ledger.clock[0].round, 0, False
    while done < span and not stopped:
        count = min(span - done, MASK_ROUNDS)
        visits = board.visits[: _list_visits(board, words, movers, now + done, count)]
        for visit in visits:
            collisions.pull(board.arms[visit.arm], visit.rounds)
        for visit in visits:
            collided = collisions.collided(board.arms[visit.arm], visit.rounds)
            board.seats[visit.seat].collided |= collided

        count, stopped = _stop_seekers(board, movers, now + done, count)
        played = ones(count)
        for visit in visits:
            pulled = visit.rounds & played
            won = pulled & ~board.seats[visit.seat].collided
            pulls, wins = count_ones(pulled), count_ones(won)
            _credit(board, ledger, visit.seat, visit.arm, pulls * repeats, wins * repeats)
            arm = board.arms[visit.arm]
            if arm.holders == 1 and arm.twice:
                _lose(board, ledger, words, arm.holder, arm.twice & played, done, repeats)
            collisions.clear(arm)
        for mover in movers:
            seat = board.seats[mover]
            _hear(seat, words, done, seat.collided & played)
            seat.collided = 0
        done += count
    return done, stopped


@kernel
def _list_visits(board: Board, words: Ints, movers: Ints, first: int, count: int) -> int:
    listed = 0
    for mover in movers:
        seat = board.seats[mover]
        elapsed = first - seat.piece_start
        if seat.period == 1:  # a seeker that sits still
            _visit(board.visits[listed], mover, seat.arm, ones(count))
            listed += 1
        elif seat.period == FOREVER:
            away = read_bits(words, 64 * seat.base + seat.bit + elapsed, count)
            _visit(board.visits[listed], mover, seat.arm, away)
            _visit(board.visits[listed + 1], mover, seat.home, ones(count) & ~away)
            listed += 2
        else:
            pattern, step = words[seat.base + seat.segment + SEGMENT_WORDS :], elapsed % seat.period
            for offset in range(count):
                _visit(board.visits[listed + offset], mover, pattern[step], 1 << offset)
                step = step + 1 if step + 1 < seat.period else 0
            listed += count
    return listed


@kernel
def _visit(visit: Any, seat: int, arm: int, rounds: int) -> None:
    visit.seat, visit.arm, visit.rounds = seat, arm, rounds


@kernel
def _stop_seekers(board: Board, movers: Ints, first: int, count: int) -> tuple[int, bool]:
    """End the plans of the seekers that are first to be alone, and the rounds with them."""
    alone = 0
    for mover in movers:
        if board.seats[mover].seeks:
            alone |= ones(count) & ~board.seats[mover].collided
    if not alone:
        return count, False
    earliest = alone & -alone
    count = count_ones(earliest - 1) + 1
    for mover in movers:
        seat = board.seats[mover]
        if seat.seeks and not seat.collided & earliest:
            seat.plan_end = first + count
    return count, True


@kernel
def _credit(board: Board, ledger: Ledger, index: int, arm: int, pulls: int, wins: int) -> None:
    credit(ledger, index, arm, wins)
    if board.seats[index].earns:
        board.owed[index, arm] += pulls if board.senses_draws else wins


@kernel
def _lose(
    board: Board, ledger: Ledger, words: Ints, holder: int, rounds: int, offset: int, repeats: int
) -> None:
    """A lone holder is credited with its whole stretch, less the rounds in which it was hit."""
    seat = board.seats[holder]
    _credit(board, ledger, holder, seat.arm, 0, -count_ones(rounds) * repeats)
    _hear(seat, words, offset, rounds)


@kernel
def _hear(seat: Any, words: Ints, offset: int, collided: int) -> None:
    if seat.listens and collided:
        set_bits(words, 64 * (seat.base + seat.room) + seat.heard + offset, collided)


@kernel
def _credit_holders(board: Board, ledger: Ledger, words: Ints, rounds: int) -> None:
    for index in range(len(board.seats)):
        seat = board.seats[index]
        if not _moves(seat):
            alone = board.arms[seat.arm].holders == 1
            _credit(board, ledger, index, seat.arm, rounds, rounds if alone else 0)
            if seat.listens and not alone:
                for offset in range(0, rounds, MASK_ROUNDS):
                    _hear(seat, words, offset, ones(min(rounds - offset, MASK_ROUNDS)))
        if seat.listens:
            seat.heard += rounds
    for seat in board.seats:
        arm = board.arms[seat.arm]
        arm.holders = 0
        collisions.clear(arm)
