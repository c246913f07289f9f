"""The arm server: it takes plans, plays them, and answers each agent with its own feedback."""

from typing import Any

import numpy as np

from rayagents.game.bits import words_for
from rayagents.game.cursors import plan_size, start_plan
from rayagents.game.ledger import Ledger, choose_account, declare, declare_commitment, open_ledger
from rayagents.game.resolver import Board, advance, empty_board
from rayagents.game.rewards import streams
from rayagents.game.rules import reward_sum, rules_of
from rayagents.game.shared_draws import SharedDraws
from rayagents.jit import kernel, monomorphic
from rayagents.plan.words import FEEDBACK_WORDS, NOT_LISTENING, Header, Ints, Reply
from rayagents.settings.table import Instance


class ArmServer:
    """One game. Plans and feedback are the bytes of `rayagents.plan`."""

    def __init__(self, instance: Instance, run: int, senses_draws: bool = False):
        self.ledger = open_ledger(rules := rules_of(instance, run, senses_draws))
        self.round = 0
        self._board = empty_board(instance.players, instance.arms)
        self._streams = streams(instance, run, "rewards")
        self._shared = SharedDraws(rules, self._streams) if senses_draws else None
        self._words = np.empty(0, np.int64)

    @property
    def nbytes(self) -> int:
        """The memory that the game holds."""
        return self._words.nbytes + 2 * self._board.owed.nbytes + self._board.visits.nbytes

    def exchange(self, plans: list[bytes]) -> list[tuple[int, bytes]]:
        """Take the next plan of each agent that was last answered, in order, and play on.

        Returns the agent and feedback of each plan that has ended. There are none at the horizon,
        or when a long stretch is paused; then call again, with no plans.
        """
        incoming, start = np.frombuffer(b"".join(plans), np.int64), self.round
        self._words, replies, index, self.round, phases = _exchange(
            self._board, self.ledger, self._words, incoming, self._streams
        )
        if phases == len(rows := self.ledger.phases):
            self.ledger = self.ledger._replace(phases=np.append(rows, np.zeros_like(rows)))
        if self._shared:
            self._shared.count(self._board, self._words, start, self.round)
            for agent, first_byte, _ in index.tolist():
                reply = replies[first_byte // 8 :]
                if arms := reply[Reply.SUMS]:
                    reply[FEEDBACK_WORDS:].view(np.float64)[:arms] += self._shared.take(agent)
        data = replies.tobytes()
        return [(agent, data[first:end]) for agent, first, end in index.tolist()]


@monomorphic
def _exchange(
    board: Board, ledger: Ledger, words: Ints, incoming: Ints, streams: Any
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

    index = np.empty((len(board.cursors), 3), np.int64)
    ended, size = _index_replies(board, ledger, words, index)
    replies = np.empty(size, np.int64)
    sums = replies.view(np.float64)
    for row in range(ended):
        agent, start = index[row, 0], index[row, 1] // 8
        for arm in range(_write_reply(board, words, agent, replies[start:])):
            pulls = board.owed[agent, arm]
            total = reward_sum(ledger.rules, streams[agent], arm, pulls) if pulls else 0.0
            sums[start + FEEDBACK_WORDS + arm], board.owed[agent, arm] = total, 0
    return words, replies, index[:ended], clock.round, clock.phases


@kernel
def _survey(board: Board, incoming: Ints, now: int) -> tuple[int, int, int]:
    """In words: where the running plans end, how much they hold, and what the new ones need."""
    used = kept = needed = 0
    for cursor in board.cursors:
        if cursor.plan_end > now:
            used, kept = max(used, cursor.base + cursor.size), kept + cursor.size
        else:
            needed += plan_size(incoming)
            incoming = incoming[incoming[Header.WORDS.value] :]
    return used, kept, needed


@kernel
def _compact(board: Board, old: Ints, new: Ints, now: int) -> None:
    used = 0
    for cursor in board.cursors:
        if cursor.plan_end > now:
            _copy(old[cursor.base :], new[used:], cursor.size)
            cursor.base, used = used, used + cursor.size


@kernel
def _load(board: Board, ledger: Ledger, words: Ints, used: int, plan: Ints) -> None:
    now = ledger.clock[0].round
    for agent in range(len(board.cursors)):
        cursor = board.cursors[agent]
        if cursor.plan_end > now:
            continue
        _copy(plan, words[used:], plan[Header.WORDS.value])
        start_plan(cursor, words, used, now)
        for word in range(used + cursor.room, used + cursor.size):
            words[word] = 0
        used += cursor.size

        stage, restart = plan[Header.STAGE.value], plan[Header.RESTART.value]
        declare(ledger, agent, stage, restart, plan[Header.RANK.value], plan[Header.PLAYERS.value])
        declare_commitment(
            ledger, agent, plan[Header.FINAL_ARM.value], plan[Header.FINAL_AFTER.value]
        )
        view = ledger.views[agent]
        view.phase, view.arms = plan[Header.PHASE.value], plan[Header.ARMS.value]
        plan = plan[cursor.room :]
    choose_account(ledger)


@kernel
def _index_replies(board: Board, ledger: Ledger, words: Ints, index: Ints) -> tuple[int, int]:
    """List the agents whose plans have ended, and the bytes at which each reply starts and ends."""
    clock, ended, size = ledger.clock[0], 0, 0
    for agent in range(len(board.cursors)):
        cursor = board.cursors[agent]
        if cursor.plan_end == clock.round < ledger.rules.horizon:
            index[ended, 0], index[ended, 1] = agent, 8 * size
            size += FEEDBACK_WORDS + _sums_due(board, words, cursor) + words_for(cursor.heard)
            index[ended, 2] = 8 * size
            ended += 1
    return ended, size


@kernel
def _sums_due(board: Board, words: Ints, cursor: Any) -> int:
    deferred = words[cursor.base + Header.DEFERRED.value] and not cursor.stopped
    return len(board.occupancy) if cursor.earns and not deferred else 0


@kernel
def _write_reply(board: Board, words: Ints, agent: int, reply: Ints) -> int:
    """Write all of an agent's feedback but the reward sums, and say how many of those are due."""
    cursor = board.cursors[agent]
    sums = _sums_due(board, words, cursor)
    listened = words[cursor.base + Header.LISTENED.value]
    reply[Reply.ROUNDS.value] = cursor.plan_end - cursor.plan_start
    reply[Reply.SUMS.value] = sums
    reply[Reply.BITS.value] = cursor.heard if listened else NOT_LISTENING
    reply[Reply.STOPPED.value] = cursor.stopped
    _copy(
        words[cursor.base + cursor.room :], reply[FEEDBACK_WORDS + sums :], words_for(cursor.heard)
    )
    return sums


@kernel
def _copy(source: Ints, target: Ints, count: int) -> None:
    for word in range(count):
        target[word] = source[word]
