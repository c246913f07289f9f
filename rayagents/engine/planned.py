"""Games in which agents send plans to the arm server."""

import time
import typing
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rayagents.agents.batch import AgentBatch, ByGame, FaultReport
from rayagents.agents.runner import Entry
from rayagents.engine.cell import Cell
from rayagents.engine.playing import Observer, Played, Playing, Progress, breach
from rayagents.game.instances import choice_seed
from rayagents.game.server import ArmServer
from rayagents.plan import Plan, Stage, hold
from rayagents.settings.values import Family
from rayagents.toolkit.story import listening


class Agents(typing.Protocol):
    """The agents of some games, in this process or in actors."""

    def answer(self, feedback: dict[int, ByGame]) -> Sequence[ByGame | FaultReport]:
        """Carry feedback to some agents, and return their answers in the same order."""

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
        self._batches = batches

    @classmethod
    def of(cls, cell: Cell, runs: Sequence[int], lockstep: bool = False) -> "LocalAgents":
        players = range(cell.instance.players)
        return cls([AgentBatch(cell.protocol, len(runs), lockstep) for _ in players])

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
    started, busy_rounds = time.perf_counter(), cell.protocol.busy_rounds(instance.horizon)[0]
    servers = [ArmServer(instance, run, traits.senses_draws) for run in runs]
    plans: dict[int, list[bytes]] = {game: [] for game in range(len(runs))}
    feedback: dict[int, ByGame] = {}
    for game, server in enumerate(servers):
        for agent, _ in server.first_feedback:
            feedback.setdefault(agent, {})[game] = entry_of(cell, runs[game], agent, 0)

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
                told = heard or entry_of(cell, runs[game], agent, server.round)
                feedback.setdefault(agent, {})[game] = told
            if server.round < instance.horizon:
                plans[game] = []
        share = min(1, server.round / busy_rounds) if busy_rounds else 0
        yield Progress(
            finished + len(runs) - len(plans) * (1 - share), server.round, calls, plan_count
        )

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
