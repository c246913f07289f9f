"""Playing a game while listening in on its agents."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rayagents.agents.batch import FaultReport, Messages
from rayagents.engine.cell import Cell
from rayagents.engine.match import finish, play_here, play_together, reactive_game, seated_here
from rayagents.game.outcome import Outcome
from rayagents.plan import Feedback, Ints, Plan, Stage, patterns
from rayagents.toolkit.story import Message, listener

DEFAULT_ROUNDS = 80


class Turn(NamedTuple):
    """What happened at one round at which some agents looked up."""

    round: int
    notes: list[tuple[int, str]]
    messages: list[tuple[int, int | None, Message]]
    """The receiving agent, the sending agent, and what was decoded."""
    unlisted: int
    """Further messages, past the number asked for."""
    plans: dict[int, Plan]


class Timeline(NamedTuple):
    first: int
    pulls: Ints
    """By round and agent."""
    stages: Ints

    def stretches(self) -> Iterator[tuple[Stage, int, int]]:
        """Each run of rounds in one stage, with its start and end, counted from `first`."""
        edges = [0, *(np.flatnonzero(np.diff(self.stages)) + 1).tolist(), len(self.stages)]
        return ((Stage(self.stages[start]), start, end) for start, end in pairwise(edges))


class Replay:
    def __init__(self, cell: Cell, run: int, rounds: range | None, max_messages: int | None):
        """Without `rounds`, the timeline covers the first communication, or else the start."""
        self._cell, self._run, self._max_messages = cell, run, max_messages
        self._rounds, self._may_move = rounds or range(DEFAULT_ROUNDS), rounds is None
        self._kept: list[tuple[int, int, Plan]] = []
        self._running: dict[int, tuple[int, Plan]] = {}

    def play(self, tell: Callable[[Turn], None]) -> tuple[Outcome, Timeline]:
        cell, runs = self._cell, [self._run]
        if cell.protocol.layout:
            return finish(play_here(cell, runs)).outcomes[0], self._stepped_timeline()
        ask = seated_here(cell, runs)

        def eavesdrop(feedback: dict[int, Messages]) -> list[Messages | FaultReport]:
            turn, answers = self._turn(feedback, lambda seat: ask({seat: feedback[seat]})[0])
            tell(turn)
            return answers

        outcome = finish(play_together(cell, runs, eavesdrop)).outcomes[0]
        for seat in self._running:
            self._keep(seat, cell.instance.horizon)
        return outcome, self._planned_timeline()

    def _turn(
        self, feedback: dict[int, Messages], answer: Callable[[int], Messages | FaultReport]
    ) -> tuple[Turn, list[Messages | FaultReport]]:
        talking = {s: plan for s, (_, plan) in self._running.items() if plan.stage == Stage.COMM}
        by_rank = {plan.rank: seat for seat, plan in talking.items()}
        turn, answers, decoded = Turn(0, [], [], 0, {}), [], 0

        def hear(remark: str | Message) -> None:
            nonlocal decoded
            if isinstance(remark, str):
                turn.notes.append((seat, remark))
                return
            decoded += 1
            if self._max_messages is None or decoded <= self._max_messages:
                turn.messages.append((seat, by_rank.get(remark.sender), remark))

        now, token = 0, listener.set(hear)
        try:
            for seat, heard in feedback.items():
                if heard[0]:
                    now = self._running[seat][0] + Feedback(heard[0]).rounds
                    self._keep(seat, now)
                answers.append(reply := answer(seat))
                if not isinstance(reply, FaultReport):
                    turn.plans[seat] = plan = Plan.from_bytes(reply[0])
                    self._running[seat] = now, plan
        finally:
            listener.reset(token)
        if self._may_move and any(plan.stage == Stage.COMM for plan in turn.plans.values()):
            self._rounds, self._may_move = range(now, now + DEFAULT_ROUNDS), False
        return turn._replace(round=now, unlisted=decoded - len(turn.messages)), answers

    def _keep(self, seat: int, end: int) -> None:
        start, plan = self._running[seat]
        if start < self._rounds.stop and end > self._rounds.start:
            self._kept.append((seat, start, replace(plan, limit=end - start)))

    def _blank_timeline(self) -> Timeline:
        first, instance = self._rounds.start, self._cell.instance
        rounds = min(self._rounds.stop, instance.horizon) - first
        return Timeline(
            first, np.zeros((rounds, instance.players), np.int64), np.zeros(rounds, np.int64)
        )

    def _planned_timeline(self) -> Timeline:
        first, pulls, stages = timeline = self._blank_timeline()
        for seat, start, plan in self._kept:
            end = min(start + plan.rounds, first + len(pulls))
            for pattern in patterns(plan.moves):
                if (low := max(start, first)) < (high := min(start + pattern.rounds, end)):
                    rounds = np.arange(low, high)
                    pulls[rounds - first, seat] = pattern.pulls(rounds - start)
                    stages[rounds - first] = np.maximum(stages[rounds - first], plan.stage)
                start += pattern.rounds
        return timeline

    def _stepped_timeline(self) -> Timeline:
        first, pulls, stages = timeline = self._blank_timeline()
        game = reactive_game(self._cell, self._run)
        while game.round < first:
            game.play_on(first - game.round)
        for offset in range(len(pulls)):
            game.play_on(1)
            pulls[offset], stages[offset] = game.pulls, game.ledger.clock["stage"][0]
        return timeline
