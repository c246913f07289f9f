"""Playing a game while listening in on its agents."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rayagents.engine.cell import Cell
from rayagents.engine.match import finish, play_here
from rayagents.game.arrivals import changes
from rayagents.game.outcome import Outcome
from rayagents.game.rules import ABSENT
from rayagents.plan import Ints, Plan, Stage, patterns
from rayagents.toolkit.story import Message

DEFAULT_ROUNDS = 80


@dataclass
class Turn:
    """What happened at one round at which some agents looked up."""

    round: int
    notes: list[tuple[int, str]] = field(default_factory=list)
    messages: list[tuple[int, int | None, Message]] = field(default_factory=list)
    """The receiving agent, the sending agent, and what was decoded."""
    unlisted: int = 0
    """Further messages, past the number asked for."""
    plans: dict[int, Plan] = field(default_factory=dict)


class Timeline(NamedTuple):
    first: int
    pulls: Ints
    """By round and agent; `ABSENT` where it is not there."""
    stages: Ints

    def stretches(self) -> Iterator[tuple[Stage, int, int]]:
        """Each run of rounds in one stage, with its start and end, counted from `first`."""
        edges = [0, *(np.flatnonzero(np.diff(self.stages)) + 1).tolist(), len(self.stages)]
        return ((Stage(self.stages[start]), start, end) for start, end in pairwise(edges))


class Replay:
    """An `Observer` of one game."""

    def __init__(self, cell: Cell, run: int, rounds: range | None, max_messages: int | None):
        """Without `rounds`, the timeline covers the first communication, or else the start."""
        self._cell, self._run, self._max_messages = cell, run, max_messages
        self.window = rounds or range(DEFAULT_ROUNDS)
        self._may_move = rounds is None and cell.protocol.runner.plans_ahead
        self._kept: list[tuple[int, int, int, Plan]] = []
        """The agent, start and end of each plan that falls in the window."""
        self._running: dict[int, tuple[int, Plan]] = {}
        self._agent_of_rank: dict[int, int] = {}
        self._turn = Turn(-1)
        self._changes = changes(cell.instance, run)
        self._untold = deque(self._changes if cell.instance.arrivals.kind != "together" else ())

    def play(self, tell: Callable[[Turn], None]) -> tuple[Outcome, Timeline]:
        self._tell, horizon = tell, self._cell.instance.horizon
        try:
            (outcome,) = finish(play_here(self._cell, [self._run], observer=self)).outcomes
            self._turn_at(horizon)
        finally:  # a protocol's last notes say most about its fault
            tell(self._turn)
        for agent in self._running:
            self._keep(agent, horizon)
        return outcome, self._timeline()

    def hear(self, now: int, agent: int, remark: str | Message) -> None:
        turn = self._turn_at(now)
        if isinstance(remark, str):
            turn.notes.append((agent, remark))
        elif self._max_messages is None or len(turn.messages) < self._max_messages:
            turn.messages.append((agent, self._agent_of_rank.get(remark.sender), remark))
        else:
            turn.unlisted += 1

    def see(self, now: int, plans: dict[int, Plan]) -> None:
        self._turn_at(now).plans |= plans
        for agent, plan in plans.items():
            if agent in self._running:
                self._keep(agent, now)
            self._running[agent] = now, plan
            if plan.stage == Stage.COMM:
                self._agent_of_rank[plan.rank] = agent
        if self._may_move and any(plan.stage == Stage.COMM for plan in plans.values()):
            self.window, self._may_move = range(now, now + DEFAULT_ROUNDS), False

    def _turn_at(self, now: int) -> Turn:
        while now != self._turn.round:
            self._tell(self._turn)
            self._turn = Turn(now)
            if self._untold and self._untold[0].round <= now:
                at, leaving, entering = self._untold.popleft()
                notes = [(n, "leaves") for n in leaving] + [(n, "arrives") for n in entering]
                self._turn = Turn(at, notes)
        return self._turn

    def _keep(self, agent: int, now: int) -> None:
        start, plan = self._running[agent]
        end = min(now, start + plan.rounds)
        if start < self.window.stop and end > self.window.start:
            self._kept.append((agent, start, end, plan))

    def _timeline(self) -> Timeline:
        first, instance = self.window.start, self._cell.instance
        last = min(self.window.stop, instance.horizon)
        pulls = np.full((last - first, instance.players), ABSENT)
        stages = np.zeros(last - first, np.int64)
        for agent, start, end, plan in self._kept:
            exits = (at for at, leaving, _ in self._changes if at > start and agent in leaving)
            end = min(end, next(exits, end))
            for pattern in patterns(plan.moves):
                if (low := max(start, first)) < (high := min(start + pattern.rounds, end, last)):
                    rounds = np.arange(low, high)
                    pulls[rounds - first, agent] = pattern.pulls(rounds - start)
                    stages[rounds - first] = np.maximum(stages[rounds - first], plan.stage)
                start += pattern.rounds
        return Timeline(first, pulls, stages)
