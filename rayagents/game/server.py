"""The arm server: it takes plans, plays them, and answers each agent with its own feedback."""

from typing import Any

import numpy as np

from rayagents.game.bits import words_for
from rayagents.game.cursors import plan_size, start_plan
from rayagents.game.ledger import (
    Ledger,
    choose_account,
    declare,
    declare_commitment,
    open_ledger,
)
from rayagents.game.resolver import Board, advance, empty_board
from rayagents.game.rewards import draw, reward_streams
from rayagents.jit import kernel, monomorphic
from rayagents.plan.words import FEEDBACK_WORDS, NOT_LISTENING, Header, Ints
from rayagents.settings.instance import Instance


class ArmServer:
    """One game. Plans and feedback are the bytes of `rayagents.plan`."""

    def __init__(self, instance: Instance, run: int, senses_draws: bool = False):
        self.ledger = open_ledger(instance.arm_means(run), instance.players, instance.horizon)
        self.round = 0
        self._board = empty_board(instance.players, instance.arms, senses_draws)
        self._rewards = (int(instance.rewards.family), instance.rewards.parameter)
        self._streams = reward_streams(instance, run)
        self._words = np.empty(0, np.int64)

    @property
    def nbytes(self) -> int:
        """The memory that the game holds."""
        return self._words.nbytes + 2 * self._board.owed.nbytes + self._board.visits.nbytes

    def exchange(self, plans: list[bytes]) -> list[tuple[int, bytes]]:
        """Take the next plan of each seat that was last answered, in order, and play on.

        Returns the seat and feedback of each plan that has ended. There are none at the horizon,
        or when a long stretch is paused; then call again, with no plans.
        """
        incoming = np.frombuffer(b"".join(plans), np.int64)
        self._words, replies, index, self.round, phases = _exchange(
            self._board, self.ledger, self._words, incoming, self._streams, *self._rewards
        )
        if phases == len(rows := self.ledger.phases):
            self.ledger = self.ledger._replace(phases=np.append(rows, np.zeros_like(rows)))
        data = replies.tobytes()
        return [(seat, data[start:end]) for seat, start, end in index.tolist()]


@monomorphic
def _exchange(
    board: Board,
    ledger: Ledger,
    words: Ints,
    incoming: Ints,
    streams: Any,
    family: int,
    parameter: float,
) -> tuple[Ints, Ints, Ints, int, int]:
    clock = ledger.clock[0]
    if len(incoming):
        used, kept, needed = _survey(board, incoming, clock.round)
        if used + needed > len(words):
            roomier = np.empty(2 * kept + needed, np.int64)
            _compact(board, words, roomier, clock.round)
            words, used = roomier, kept
        _load(board, ledger, words, used, incoming)
    advance(board, ledger, words)

    index = np.empty((len(board.seats), 3), np.int64)
    ended, size = _index_replies(board, ledger, words, index)
    replies = np.empty(size, np.int64)
    sums = replies.view(np.float64)
    for row in range(ended):
        seat, start = index[row, 0], index[row, 1] // 8
        for arm in range(_write_reply(board, words, seat, replies[start:])):
            pulls, total = board.owed[seat, arm], 0.0
            if pulls:
                total = draw(streams[seat], family, parameter, ledger.means[arm], pulls)
            sums[start + FEEDBACK_WORDS + arm], board.owed[seat, arm] = total, 0
    return words, replies, index[:ended], clock.round, clock.phases


@kernel
def _survey(board: Board, incoming: Ints, now: int) -> tuple[int, int, int]:
    """In words: where the running plans end, how much they hold, and what the new ones need."""
    used = kept = needed = 0
    for seat in board.seats:
        if seat.plan_end > now:
            used, kept = max(used, seat.base + seat.size), kept + seat.size
        else:
            needed += plan_size(incoming)
            incoming = incoming[incoming[Header.WORDS.value] :]
    return used, kept, needed


@kernel
def _compact(board: Board, old: Ints, new: Ints, now: int) -> None:
    used = 0
    for seat in board.seats:
        if seat.plan_end > now:
            _copy(old[seat.base :], new[used:], seat.size)
            seat.base, used = used, used + seat.size


@kernel
def _load(board: Board, ledger: Ledger, words: Ints, used: int, plan: Ints) -> None:
    now = ledger.clock[0].round
    for index in range(len(board.seats)):
        seat = board.seats[index]
        if seat.plan_end > now:
            continue
        _copy(plan, words[used:], plan[Header.WORDS.value])
        start_plan(seat, words, used, now)
        for word in range(used + seat.room, used + seat.size):
            words[word] = 0
        used += seat.size

        stage, restart = plan[Header.STAGE.value], plan[Header.RESTART.value]
        declare(ledger, index, stage, restart, plan[Header.RANK.value], plan[Header.PLAYERS.value])
        declare_commitment(
            ledger, index, plan[Header.FINAL_ARM.value], plan[Header.FINAL_AFTER.value]
        )
        view = ledger.views[index]
        view.phase, view.arms = plan[Header.PHASE.value], plan[Header.ARMS.value]
        plan = plan[seat.room :]
    choose_account(ledger)


@kernel
def _index_replies(board: Board, ledger: Ledger, words: Ints, index: Ints) -> tuple[int, int]:
    """List the seats whose plans have ended, and the bytes at which each reply starts and ends."""
    clock, ended, size = ledger.clock[0], 0, 0
    for number in range(len(board.seats)):
        seat = board.seats[number]
        if seat.plan_end == clock.round < clock.horizon:
            index[ended, 0], index[ended, 1] = number, 8 * size
            size += FEEDBACK_WORDS + _sums_due(board, words, seat) + words_for(seat.heard)
            index[ended, 2] = 8 * size
            ended += 1
    return ended, size


@kernel
def _sums_due(board: Board, words: Ints, seat: Any) -> int:
    due = seat.earns and not words[seat.base + Header.DEFERRED.value]
    return len(board.arms) if due else 0


@kernel
def _write_reply(board: Board, words: Ints, number: int, reply: Ints) -> int:
    """Write all of a seat's feedback but the reward sums, and say how many of those are due."""
    seat = board.seats[number]
    sums = _sums_due(board, words, seat)
    reply[0], reply[1] = seat.plan_end - seat.plan_start, sums
    reply[2] = seat.heard if words[seat.base + Header.LISTENED.value] else NOT_LISTENING
    _copy(words[seat.base + seat.room :], reply[FEEDBACK_WORDS + sums :], words_for(seat.heard))
    return sums


@kernel
def _copy(source: Ints, target: Ints, count: int) -> None:
    for word in range(count):
        target[word] = source[word]
