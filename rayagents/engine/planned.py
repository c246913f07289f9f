"""Games in which agents send plans to the arm server."""

import time
import typing
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rayagents.agents.batch import AgentBatch, AgentConfig, ByGame, FaultReport
from rayagents.engine.cell import Cell
from rayagents.engine.playing import Observer, Played, Playing, Progress, breach
from rayagents.game.instances import stream_seed
from rayagents.game.ledger import close_ledger
from rayagents.game.server import ArmServer
from rayagents.plan import Plan, Stage, hold
from rayagents.toolkit.story import listening


class Agents(typing.Protocol):
    """The agents of some games, in this process or in actors."""

    def answer(self, feedback: dict[int, ByGame]) -> Sequence[ByGame | FaultReport]:
        """Carry feedback to some agents, and return their answers in the same order."""

    def metrics(self) -> list[list[dict[str, float]]]:
        """By agent and game."""


def agent_config(cell: Cell, runs: Sequence[int], agent: int, lockstep: bool) -> AgentConfig:
    seeds = [stream_seed(cell.instance, run, "choices", agent) for run in runs]
    return AgentConfig(cell.protocol.told(cell.instance), seeds, lockstep)


class LocalAgents:
    def __init__(self, batches: list[AgentBatch]):
        self._batches = batches

    @classmethod
    def of(cls, cell: Cell, runs: Sequence[int], lockstep: bool = False) -> "LocalAgents":
        configs = (agent_config(cell, runs, n, lockstep) for n in range(cell.instance.players))
        return cls([AgentBatch(cell.protocol, config) for config in configs])

    def answer(self, feedback: dict[int, ByGame]) -> list[ByGame | FaultReport]:
        return [self._batches[agent].answer(heard) for agent, heard in feedback.items()]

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
    instance, traits, calls, plan_count = cell.instance, cell.protocol.traits, 0, 0
    load_kernels(cell)
    started, busy_rounds = time.perf_counter(), cell.protocol.busy_rounds(instance.horizon)
    servers = [ArmServer(instance, run, traits.senses_draws) for run in runs]
    plans: dict[int, list[bytes]] = {game: [] for game in range(len(runs))}
    feedback = {agent: dict.fromkeys(plans, b"") for agent in range(instance.players)}

    while plans:
        if len(runs) > 1:  # one game's feedback comes in order
            feedback = dict(sorted(feedback.items()))
        if observer:
            answers = _observed_answers(agents, feedback, servers[0].round, observer)
        else:
            answers = agents.answer(feedback)
        for agent, answer in zip(feedback, answers, strict=True):
            if isinstance(answer, FaultReport):
                game, place, problem = answer
                raise breach(cell, runs[game], agent, servers[game].round, place, problem)
            for game, plan in answer.items():
                plans[game].append(plan)

        calls += len(feedback)
        feedback, submitted, plans = {}, plans, {}
        for game, games_plans in submitted.items():
            server = servers[game]
            plan_count += len(games_plans)
            for agent, heard in server.exchange(games_plans):
                feedback.setdefault(agent, {})[game] = heard
            if server.round < instance.horizon:
                plans[game] = []
        share = min(1, server.round / busy_rounds) if busy_rounds else 0
        yield Progress(
            finished + len(runs) - len(plans) * (1 - share), server.round, calls, plan_count
        )

    outcomes = [close_ledger(server.ledger, traits.commits) for server in servers]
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
        server.exchange([Plan(Stage.EXPLOIT, hold(0)).data] * cell.instance.players)
        close_ledger(server.ledger, True)
        _kernels_loaded = True


def _observed_answers(
    agents: Agents, feedback: dict[int, ByGame], now: int, observer: Observer
) -> Sequence[ByGame | FaultReport]:
    answers: dict[int, ByGame | FaultReport] = {}
    for agent, heard in feedback.items():
        with listening(partial(observer.hear, now, agent)):
            (answers[agent],) = agents.answer({agent: heard})
    sound = {agent: plans for agent, plans in answers.items() if isinstance(plans, dict)}
    observer.see(now, {agent: Plan.from_bytes(plans[0]) for agent, plans in sound.items()})
    return list(answers.values())
