"""The arm server: it takes plans, plays them, and answers each agent with its own feedback."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rayagents.game.bits import words_for
from rayagents.game.cursors import NOBODY_THERE, first_block_word, plan_size, start_plan
from rayagents.game.game import Game
from rayagents.game.ledger import Ledger, choose_account, declare, declare_commitment
from rayagents.game.resolver import WORK_PER_CALL, Board, empty_board, play_stretch
from rayagents.game.rules import GameRules, first_reward, reward_sum, trials_to_success
from rayagents.game.shared_draws import SharedDraws
from rayagents.jit import kernel, monomorphic
from rayagents.jit.numba_private import stream_at
from rayagents.plan.words import FEEDBACK_WORDS, FOREVER, NOT_LISTENING, Header, Ints, Reply, Until
from rayagents.settings.table import Instance
from rayagents.settings.values import Family

ENTERS = b""


class ArmServer(Game):
    """One game. Plans and feedback are the bytes of `rayagents.plan`."""

    def __init__(
        self,
        instance: Instance,
        run: int,
        senses_draws: bool = False,
        enter: Callable[[int, int], Any] = lambda agent, now: ENTERS,
    ):
        """`enter` makes the feedback that asks a new agent for its first plan."""
        super().__init__(instance, run, senses_draws)
        self.round = 0
        self._board = empty_board(instance.players, instance.arms)
        self._streams, self._enter = self._rewards.addresses, enter
        self._shared = SharedDraws(self.ledger.rules, self._streams) if senses_draws else None
        self._words = np.empty(0, np.int64)
        self.first_feedback = self._change_agents([])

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
        feedback = [(agent, data[first:end]) for agent, first, end in index.tolist()]
        if self.round == self.era_end < self.ledger.rules.horizon:
            return self._change_agents(feedback)
        return feedback

    def _change_agents(self, feedback: list[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
        """One who leaves hears nothing more, as at the horizon."""
        _, leaving, entering = self.begin_era()
        cursors = self._board.cursors
        for agent in leaving:
            cursors[agent], self._board.owed[agent] = NOBODY_THERE[0], 0
            if self._shared:
                self._shared.take(agent)
        cursors["absent"][entering], cursors["plan_end"][entering] = False, self.round
        staying = [(agent, heard) for agent, heard in feedback if agent not in leaving]
        return sorted(staying + [(agent, self._enter(agent, self.round)) for agent in entering])


@monomorphic
def _exchange(
    board: Board, ledger: Ledger, words: Ints, incoming: Ints, streams: Ints
) -> tuple[Ints, Ints, Ints, int, int]:
    clock, rules = ledger.clock[0], ledger.rules
    if len(incoming):
        used, kept, needed = _survey(board, incoming, clock.round)
        if used + needed > len(words):
            roomier = np.empty(2 * kept + needed, np.int64)
            _compact(board, words, roomier, clock.round)
            words, used = roomier, kept
        if _load(board, ledger, words, used, incoming):
            for agent in range(len(board.cursors)):
                _prepare_to_wait(board, rules, stream_at(streams[agent]), agent)
    choose_account(ledger)

    work, a_plan_ended, block_sums = 0, False, words.view(np.float64)
    while not a_plan_ended and clock.round < clock.era_end and work < WORK_PER_CALL:
        work += play_stretch(board, ledger, words)
        for agent in range(len(board.cursors)):
            cursor = board.cursors[agent]
            ended = cursor.plan_end == clock.round
            a_plan_ended |= ended
            if cursor.block_end == clock.round or (ended and cursor.block_end != FOREVER):
                total = _sum_block(board, rules, stream_at(streams[agent]), agent)
                block_sums[first_block_word(cursor, words) + cursor.blocks] = total
                cursor.blocks += 1
                cursor.block_end += words[cursor.base + Header.BLOCK.value]
        if rules.senses_draws:  # see shared_draws.py
            break

    index = np.empty((len(board.cursors), 3), np.int64)
    count, size = _index_replies(board, ledger, words, index)
    replies = np.empty(size, np.int64)
    sums = replies.view(np.float64)
    for row in range(count):
        agent, start = index[row, 0], index[row, 1] // 8
        arms = _write_reply(board, words, agent, replies[start:])
        if arms:
            first = start + FEEDBACK_WORDS
            _draw_rewards(
                board, rules, stream_at(streams[agent]), agent, sums[first : first + arms]
            )
    return words, replies, index[:count], clock.round, clock.phases


@kernel
def _prepare_to_wait(board: Board, rules: GameRules, rng: np.random.Generator, agent: int) -> None:
    """For a plan that ends at its first reward, draw how far off that is on each arm."""
    if board.cursors[agent].until == Until.REWARD:
        for arm in range(len(board.occupancy)):
            if board.trials_left[agent, arm] <= 0:
                board.trials_left[agent, arm] = trials_to_success(rules, rng, agent, arm)


@kernel
def _take_owed(
    board: Board, rules: GameRules, rng: np.random.Generator, agent: int, arm: int
) -> float:
    pulls, board.owed[agent, arm] = board.owed[agent, arm], 0
    return reward_sum(rules, rng, agent, arm, pulls) if pulls else 0.0


@kernel
def _sum_block(board: Board, rules: GameRules, rng: np.random.Generator, agent: int) -> float:
    total = 0.0
    for arm in range(len(board.occupancy)):
        total += _take_owed(board, rules, rng, agent, arm)
    return total


@kernel
def _draw_rewards(
    board: Board, rules: GameRules, rng: np.random.Generator, agent: int, sums: Any
) -> None:
    for arm in range(len(sums)):
        sums[arm] = _take_owed(board, rules, rng, agent, arm)
    cursor = board.cursors[agent]
    is_lucky = cursor.until == Until.REWARD and cursor.stopped
    if is_lucky and len(sums) and rules.reward_family != Family.CONSTANT:
        arm = cursor.lucky_arm
        sums[arm] += first_reward(rules, rng, agent, arm, -board.trials_left[agent, arm])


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
def _load(board: Board, ledger: Ledger, words: Ints, used: int, plan: Ints) -> bool:
    """Returns whether any of the plans waits for a reward."""
    now, waits = ledger.clock[0].round, False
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
        senses = (
            plan[Header.LISTENED.value]
            or Until.ALONE.value <= cursor.until <= Until.COLLISION.value
        )
        if senses and not ledger.rules.senses_collisions:
            raise PermissionError("a plan asks for collisions, which cannot be sensed")
        waits |= cursor.until == Until.REWARD
        plan = plan[cursor.room :]
    return waits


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
    if cursor.block_end != FOREVER:
        return cursor.blocks
    deferred = words[cursor.base + Header.DEFERRED.value] and not cursor.stopped
    return len(board.occupancy) if cursor.earns and not deferred else 0


@kernel
def _write_reply(board: Board, words: Ints, agent: int, reply: Ints) -> int:
    """Write all of an agent's feedback but its sums by arm, and say how many of those are due."""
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
    if cursor.block_end == FOREVER:
        return sums
    _copy(words[first_block_word(cursor, words) :], reply[FEEDBACK_WORDS:], sums)
    return 0


@kernel
def _copy(source: Ints, target: Ints, count: int) -> None:
    for word in range(count):
        target[word] = source[word]
