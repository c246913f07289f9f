"""Games in which agents send plans to the arm server."""

import time
import typing
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rayagents.agents.batch import AgentBatch, FaultReport
from rayagents.agents.runner import Entry
from rayagents.engine.cell import Cell
from rayagents.engine.playing import Observer, Played, Playing, Progress, Replies, breach
from rayagents.game.instances import choice_seed
from rayagents.game.server import ArmServer
from rayagents.plan import Plan, Stage, hold
from rayagents.settings.values import Family
from rayagents.toolkit.story import listening


class Agents(typing.Protocol):
    """The agents of some games, in this process or in actors."""

    calls: int
    """To actors, so far."""

    def answer(self, feedback: dict[int, Replies]) -> dict[int, list[Any]]:
        """By game, each agent's next plan or `FaultReport`, in the order of the replies."""

    def metrics(self) -> list[list[dict[str, float]]]:
        """By agent and game."""


def entry_of(cell: Cell, run: int, agent: int, now: int) -> Entry:
    instance, refused = cell.instance, {}
    if instance.sensing == "none":
        refused["senses_collisions"] = (
            "asked for collisions, which cannot be sensed here "
            "(to be skipped in such games, declare senses_collisions=True)"
        )
    if instance.rewards.family == Family.GAUSSIAN:
        refused["until_reward"] = "waited for a reward, which needs rewards in [0, 1]"
    if cell.protocol.traits.senses_draws:
        reason = "asked for blocks or waited for a reward, which cannot go with senses_draws"
        refused |= {"until_reward": reason, "block": reason}
    return Entry(cell.protocol.told(instance, now), choice_seed(instance, run, agent, now), refused)


class LocalAgents:
    def __init__(self, batches: list[AgentBatch]):
        self._batches, self.calls = batches, 0

    @classmethod
    def of(cls, cell: Cell, runs: Sequence[int], lockstep: bool = False) -> LocalAgents:
        players = range(cell.instance.players)
        return cls([AgentBatch(cell.protocol, len(runs), lockstep) for _ in players])

    def answer(self, feedback: dict[int, Replies]) -> dict[int, list[Any]]:
        batches = self._batches
        return {
            game: [batches[agent].next_plan(game, heard) for agent, heard in replies]
            for game, replies in feedback.items()
        }

    def metrics(self) -> list[list[dict[str, float]]]:
        return [batch.metrics for batch in self._batches]


def play_together(
    cell: Cell,
    runs: Sequence[int],
    agents: Agents,
    finished: int = 0,
    observer: Observer | None = None,
) -> Playing:
    """Play games side by side, so that one call to an agent's host serves them all."""
    instance, traits, plan_count = cell.instance, cell.protocol.traits, 0
    load_kernels(cell)
    started, busy_rounds = time.perf_counter(), cell.protocol.busy_rounds(instance.horizon)[0]
    servers = [
        ArmServer(instance, run, traits.senses_draws, partial(entry_of, cell, run)) for run in runs
    ]
    feedback = {game: server.first_feedback for game, server in enumerate(servers)}

    while feedback:
        if observer:
            answers = {0: _observed_plans(agents, feedback[0], servers[0].round, observer)}
        else:
            answers = agents.answer(feedback)
        for game, plans in answers.items():
            server = servers[game]
            if FaultReport in map(type, plans):
                place = list(map(type, plans)).index(FaultReport)
                raise breach(
                    cell, runs[game], feedback[game][place][0], server.round, *plans[place]
                )
            plan_count += len(plans)
            feedback[game] = server.exchange(plans)
            if server.round == instance.horizon:
                del feedback[game]
        share = min(1, server.round / busy_rounds) if busy_rounds else 0
        done = finished + len(runs) - len(feedback) * (1 - share)
        yield Progress(done, server.round, agents.calls, plan_count)

    outcomes = [server.outcome(traits.commits) for server in servers]
    seconds = (time.perf_counter() - started) / len(runs)
    by_game = zip(outcomes, zip(*agents.metrics(), strict=True), strict=True)
    outcomes = [outcome._replace(metrics=metrics, seconds=seconds) for outcome, metrics in by_game]
    return Played(outcomes, max(server.nbytes for server in servers))


_kernels_loaded = False


def load_kernels(cell: Cell) -> None:
    """Play one round. That compiles the server, or loads it, outside any game's time."""
    global _kernels_loaded
    if not _kernels_loaded:
        server = ArmServer(replace(cell.instance, horizon=1), 0)
        server.exchange([Plan(Stage.EXPLOIT, hold(0)).data] * len(server.first_feedback))
        server.outcome(True)
        _kernels_loaded = True


def _observed_plans(agents: Agents, replies: Replies, now: int, observer: Observer) -> list[Any]:
    plans = {}
    for agent, heard in replies:
        with listening(partial(observer.hear, now, agent)):
            (plans[agent],) = agents.answer({0: [(agent, heard)]})[0]
    sound = {agent: Plan.from_bytes(plan) for agent, plan in plans.items() if type(plan) is bytes}
    observer.see(now, sound)
    return list(plans.values())
