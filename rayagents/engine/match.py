"""Bringing agents and the arm server together. Every engine plays its games through here.

These are generators: while they play they yield how many games' worth of work is done, and at the
end they return what the ledgers say.
"""

import time
from collections.abc import Callable, Generator, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

from rayagents.agents.batch import AgentBatch, AgentConfig, FaultReport, Messages
from rayagents.agents.checks import Fault
from rayagents.agents.steps import bad_step, compiled_step, fault_in
from rayagents.engine.cell import Cell
from rayagents.errors import ProtocolError
from rayagents.game.ledger import close_ledger
from rayagents.game.outcome import Outcome
from rayagents.game.reactive import ReactiveGame
from rayagents.game.server import ArmServer
from rayagents.plan import Plan, Stage, hold
from rayagents.settings.instance import Family, Instance, Means, Rewards

Ask: TypeAlias = Callable[[dict[int, Messages]], Sequence[Messages | FaultReport]]
"""Carries feedback to some seats, and returns their answers in the same order."""


class Played(NamedTuple):
    outcomes: list[Outcome]
    game_bytes: int
    """The most memory that the server held for one game."""


Playing: TypeAlias = Generator[float, None, Played]


def briefing(cell: Cell, runs: Sequence[int], seat: int, lockstep: bool = False) -> AgentConfig:
    protocol, instance = cell.protocol, cell.instance
    told = {"arms": instance.arms}
    if "horizon" in protocol.asks_for and not protocol.anytime:
        told["horizon"] = instance.horizon
    if "players" in protocol.asks_for:
        told["players"] = instance.players
    seeds = [instance.stream_seed(run, "choices", seat) for run in runs]
    return AgentConfig(protocol, told, seeds, lockstep)


@cache
def load_kernels() -> None:
    """Play one round. That compiles the server, or loads it, outside any game's time."""
    game = Instance(1, 1, 1, Means("uniform"), "given", Rewards(Family.CONSTANT), 0)
    server = ArmServer(game, 0)
    server.exchange([Plan(Stage.EXPLOIT, hold(0)).data])
    close_ledger(server.ledger, True)


def play_together(cell: Cell, runs: Sequence[int], ask: Ask, finished: int = 0) -> Playing:
    """Play games side by side, so that one call to a seat serves them all."""
    load_kernels()
    started, instance, traits = time.perf_counter(), cell.instance, cell.protocol.traits
    servers = [ArmServer(instance, run, traits.senses_draws) for run in runs]
    plans: dict[int, list[bytes]] = {game: [] for game in range(len(runs))}
    feedback = {seat: dict.fromkeys(plans, b"") for seat in range(instance.players)}

    while plans:
        seats = sorted(feedback.items())
        for (seat, _), answer in zip(seats, ask(dict(seats)), strict=True):
            if isinstance(answer, FaultReport):
                game, place, problem = answer
                raise _breach(cell, runs[game], seat, servers[game].round, place, problem)
            for game, plan in answer.items():
                plans[game].append(plan)

        feedback, submitted, plans, rounds = {}, plans, {}, 0
        for game, games_plans in submitted.items():
            server = servers[game]
            for seat, heard in server.exchange(games_plans):
                feedback.setdefault(seat, {})[game] = heard
            if server.round < instance.horizon:
                plans[game] = []
                rounds += server.round
        yield finished + len(runs) - len(plans) + rounds / instance.horizon

    outcomes = [close_ledger(server.ledger, traits.commits) for server in servers]
    seconds = (time.perf_counter() - started) / len(runs)
    game_bytes = max(server.nbytes for server in servers)
    return Played([outcome._replace(seconds=seconds) for outcome in outcomes], game_bytes)


def play_here(cell: Cell, runs: Sequence[int], lockstep: bool = False) -> Playing:
    """Play games one after another, wholly in this process."""
    outcomes, game_bytes = [], 0
    for finished, run in enumerate(runs):
        if cell.protocol.layout and not lockstep:
            played = yield from _play_reactive(cell, run, finished)
        else:
            played = yield from play_together(
                cell, [run], seated_here(cell, [run], lockstep), finished
            )
        outcomes += played.outcomes
        game_bytes = max(game_bytes, played.game_bytes)
    return Played(outcomes, game_bytes)


def seated_here(cell: Cell, runs: Sequence[int], lockstep: bool = False) -> Ask:
    seats = [
        AgentBatch(briefing(cell, runs, seat, lockstep)) for seat in range(cell.instance.players)
    ]
    return lambda feedback: [seats[seat].answer(heard) for seat, heard in feedback.items()]


def finish(playing: Playing) -> Played:
    """Play to the end, with no interest in progress."""
    try:
        while True:
            next(playing)
    except StopIteration as end:
        return end.value


def reactive_game(cell: Cell, run: int) -> ReactiveGame:
    protocol, instance = cell.protocol, cell.instance
    assert protocol.layout
    try:
        step = compiled_step(protocol)
    except Fault as fault:
        raise _breach(cell, run, 0, 0, *fault.args) from None
    state = protocol.layout.fresh(instance.players, protocol.options, **briefing(cell, [], 0).told)
    return ReactiveGame(instance, run, step, state, protocol.traits.senses_draws)


def _play_reactive(cell: Cell, run: int, finished: int) -> Playing:
    protocol, instance = cell.protocol, cell.instance
    game, started = reactive_game(cell, run), time.perf_counter()
    selves, memories = game.state
    while game.round < instance.horizon:
        broken = None
        try:
            game.play_on(instance.horizon)
        except Exception as error:
            broken = fault_in(protocol, f"raised {type(error).__name__}: {error}")
        if (seat := int(game.stepping[0])) >= 0:
            broken = broken or bad_step(
                protocol, game.pulls[seat], instance.arms, selves["stage"][seat]
            )
        if broken:
            raise _breach(cell, run, seat, game.round, *broken.args)
        yield finished + game.round / instance.horizon

    outcome = close_ledger(game.ledger, protocol.traits.commits)
    return Played([outcome._replace(seconds=time.perf_counter() - started)], memories.nbytes)


def _breach(
    cell: Cell, run: int, seat: int, round_: int, place: str, problem: str
) -> ProtocolError:
    return ProtocolError(
        f"{place}: agent {seat} {problem}, at round {round_} of run {run} of {cell}."
    )
