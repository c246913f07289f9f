"""For protocols that sense draws: agents who collide on an arm all see the same draw.

Collided rounds are counted by arm and by who was on it. A count's sum is drawn once, when the first
of its agents asks for rewards, and added to the sums of them all. So the sums have their exact
joint distribution, however the rounds were grouped into plans.
"""

import math
from collections import Counter, defaultdict

import numpy as np

from rayagents.game.bits import MASK_ROUNDS
from rayagents.game.resolver import Board, list_visits
from rayagents.game.rules import ABSENT, GameRules, collisions_among, reward_sum
from rayagents.jit import monomorphic
from rayagents.jit.numba_private import stream_at
from rayagents.plan import Floats, Ints

PULLS_AT_ONCE = 1 << 18

Crowd = tuple[int, tuple[int, ...]]
"""An arm, and the agents on it whose plans ask for rewards."""


class SharedDraws:
    def __init__(self, rules: GameRules, streams: Ints):
        self._rules, self._streams = rules, streams
        self._undrawn: Counter[Crowd] = Counter()
        self._crowds_of: dict[int, set[Crowd]] = defaultdict(set)
        self._sums = np.zeros((len(rules.agents), len(rules.arm_prices)))

    def count(self, board: Board, words: Ints, start: int, end: int) -> None:
        """Take in the stretch that has just been played, looking at one period of it at most."""
        earns = board.cursors["earns"] > 0
        if not earns.any():
            return
        present = np.flatnonzero(board.cursors["absent"] == 0)
        period = min(math.lcm(*board.cursors["period"].tolist()), end - start)
        step = max(1, PULLS_AT_ONCE // len(earns))
        for first in range(0, period, step):
            pulls = np.full((min(step, period - first), len(earns)), ABSENT)
            _list_pulls(board, words, present, start + first, pulls)
            lost = collisions_among(pulls) & earns
            for row in np.flatnonzero(lost.any(axis=1)).tolist():
                rounds = len(range(start + first + row, end, period))
                self._add_round(pulls[row].tolist(), np.flatnonzero(lost[row]).tolist(), rounds)

    def _add_round(self, arms: list[int], losers: list[int], rounds: int) -> None:
        on_arm = defaultdict(list)
        for agent in losers:  # with a mean of its own, an agent has a draw of its own
            on_arm[arms[agent], agent % len(self._rules.pairs)].append(agent)
        for (arm, _), agents in on_arm.items():
            crowd = arm, tuple(agents)
            self._undrawn[crowd] += rounds
            for agent in agents:
                self._crowds_of[agent].add(crowd)

    def take(self, agent: int) -> Floats:
        """By arm, the sum of what the agent has seen in collisions since it last asked."""
        for crowd in sorted(self._crowds_of.pop(agent, ())):
            if rounds := self._undrawn.pop(crowd, 0):
                arm, agents = crowd
                self._sums[agents, arm] += _draw(self._rules, self._streams, agent, arm, rounds)
        sums = self._sums[agent].copy()
        self._sums[agent] = 0
        return sums


@monomorphic
def _list_pulls(board: Board, words: Ints, present: Ints, first: int, pulls: Ints) -> None:
    for done in range(0, len(pulls), MASK_ROUNDS):
        count = min(len(pulls) - done, MASK_ROUNDS)
        for visit in board.visits[: list_visits(board, words, present, first + done, count)]:
            for offset in range(count):
                if visit.rounds >> offset & 1:
                    pulls[done + offset, visit.agent] = visit.arm


@monomorphic
def _draw(rules: GameRules, streams: Ints, agent: int, arm: int, pulls: int) -> float:
    return reward_sum(rules, stream_at(streams[agent]), agent, arm, pulls)
