"""The checks that every built-in protocol passes, for users to run on theirs."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any

from rayagents.agents.batch import AgentBatch
from rayagents.catalogue.lookup import find_protocol
from rayagents.catalogue.pickling import check_it_travels, pickled
from rayagents.engine.cell import Cell
from rayagents.engine.match import Playing, briefing, finish, play_here, play_together, seated_here
from rayagents.errors import ProtocolError
from rayagents.results.schema import PROVENANCE, rows
from rayagents.settings.instance import Instance
from rayagents.settings.specs import read_means, read_rewards

RUNS = range(3)
GAMES = [
    # players, arms, horizon, means, rewards
    (3, 5, 400, "linear:0.9,0.1", "bernoulli"),
    (2, 3, 100_000, "linear:1,0", "binomial:3"),
    (1, 1, 50, "gap:0.5", "bernoulli"),
    (1, 3, 400, "uniform", "gaussian:1"),
    (1, 4, 100_000, "gap:0.5", "constant"),
    (4, 4, 300, "uniform", "bernoulli"),
    (2, 4, 300, "gap:0", "constant"),
    (2, 4, 1, "gap:0.1", "bernoulli"),
    (1, 4, 1, "gap:0.1", "bernoulli"),
    (6, 7, 30, "uniform", "bernoulli"),  # so short that initialisation often fails
]
MAX_ROUND_BY_ROUND = 400


def check(protocol: Any) -> list[str]:
    """Play small and awkward games in every way that an engine may, and compare the rows.

    Takes whatever `--protocol` does, or the function itself. Returns the games that it passed
    on, or raises `ProtocolError` to say what is wrong.
    """
    protocol, passed = find_protocol(protocol), []
    check_it_travels(protocol)
    for players, arms, horizon, means, rewards in GAMES:
        game = (read_means(means), "shuffled", read_rewards(rewards), 0)
        cell = Cell(protocol, Instance(players, arms, horizon, *game))
        if not protocol.objection(cell.instance):
            _check_cell(cell)
            passed.append(str(cell))
    return passed


def _check_cell(cell: Cell) -> None:
    ways: dict[str, Callable[[], Playing]] = {
        "when played again: take all randomness from rng, and keep nothing between games": (
            lambda: play_here(cell, RUNS)
        )
    }
    short = cell.instance.horizon <= MAX_ROUND_BY_ROUND
    if short or not cell.protocol.layout:
        ways["when games are played side by side: they share some state"] = lambda: play_together(
            cell, RUNS, seated_here(cell, RUNS)
        )
        ways["when each agent has its own copy of the code: they share some state"] = lambda: (
            _play_apart(cell, RUNS)
        )
    if short:
        ways["when played one round at a time"] = lambda: play_here(cell, RUNS, lockstep=True)

    expected = _rows(cell, play_here(cell, RUNS))
    for reason, playing in ways.items():
        if not _rows(cell, playing()).equals(expected):
            raise ProtocolError(f"{cell} gives other results {reason}.")


def _play_apart(cell: Cell, runs: Sequence[int]) -> Playing:
    configs = (briefing(cell, runs, seat) for seat in range(cell.instance.players))
    seats = [AgentBatch(pickle.loads(pickled(told))) for told in configs]
    return play_together(cell, runs, lambda heard: [seats[s].answer(heard[s]) for s in heard])


def _rows(cell: Cell, playing: Playing) -> Any:
    return rows(cell, RUNS, finish(playing).outcomes, "", None).drop_columns(PROVENANCE)
