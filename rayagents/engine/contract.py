"""The checks that every built-in protocol passes, for users to run on theirs."""

import pickle
from collections.abc import Callable
from typing import Any

from rayagents.agents.batch import AgentBatch
from rayagents.catalogue.lookup import find_protocol
from rayagents.catalogue.pickling import pickled
from rayagents.common import sources
from rayagents.engine.cell import Cell
from rayagents.engine.match import finish, play_here
from rayagents.engine.planned import LocalAgents, agent_config, play_together
from rayagents.engine.playing import Playing
from rayagents.errors import ProtocolError
from rayagents.results.rows import rows
from rayagents.results.schema import PROVENANCE
from rayagents.settings.reading import one_instance

RUNS = range(3)
GAMES = [
    # players, arms, horizon, means, rewards
    (3, 5, 400, "linear:0.9,0.1", "bernoulli"),
    (2, 3, 100_000, "linear:1,0", "binomial:3"),
    (3, 5, 100_000, "1,0.7,0.4,0.1,0.1", "bernoulli"),  # agents commit at different times
    (1, 1, 50, "gap:0.5", "bernoulli"),
    (1, 3, 400, "uniform", "gaussian:1"),
    (1, 4, 100_000, "gap:0.5", "constant"),
    (4, 4, 300, "uniform", "bernoulli"),
    (2, 4, 300, "gap:0", "constant"),
    (2, 4, 1, "gap:0.1", "bernoulli"),
    (1, 4, 1, "gap:0.1", "bernoulli"),
    (6, 7, 30, "uniform", "bernoulli"),  # so short that initialisation often fails
]
MAX_ROUND_BY_ROUND, MAX_BUSY_ROUNDS = 400, 10_000


def check(protocol: Any) -> list[str]:
    """Play small and awkward games in every way that an engine may, and compare the rows.

    Takes whatever `--protocol` does, or the function itself. Returns the games that it passed
    on, or raises `ProtocolError` to say what is wrong.
    """
    sources.require_unchanged(*sources.PLAYING_CODE)
    protocol, passed = find_protocol(protocol), []
    sealed = pickled(protocol)
    for players, arms, horizon, means, rewards in GAMES:
        game = one_instance(players, arms, horizon=horizon, means=means, rewards=rewards)
        cell = Cell(protocol, game)
        if not cell.objection:
            _check_cell(cell, sealed)
            passed.append(str(cell))
    return passed


def _check_cell(cell: Cell, sealed: bytes) -> None:
    ways: dict[str, Callable[[], Playing]] = {}
    again = "when played again: take all randomness from rng, and keep nothing between games"
    ways[again] = lambda: play_here(cell, RUNS)
    horizon = cell.instance.horizon
    if cell.protocol.busy_rounds(horizon) <= MAX_BUSY_ROUNDS:
        side_by_side = "when games are played side by side: they share some state"
        ways[side_by_side] = lambda: play_together(cell, RUNS, LocalAgents.of(cell, RUNS))
        apart = "when each agent has its own copy of the code: they share some state"
        ways[apart] = lambda: play_together(cell, RUNS, _agents_apart(cell, sealed))
    if horizon <= MAX_ROUND_BY_ROUND:
        ways["when played one round at a time"] = lambda: play_here(cell, RUNS, lockstep=True)

    expected = _rows(cell, play_here(cell, RUNS))
    for reason, playing in ways.items():
        if not _rows(cell, playing()).equals(expected):
            raise ProtocolError(f"{cell} gives other results {reason}.")


def _agents_apart(cell: Cell, sealed: bytes) -> LocalAgents:
    configs = (agent_config(cell, RUNS, agent, False) for agent in range(cell.instance.players))
    return LocalAgents([AgentBatch(pickle.loads(sealed), config) for config in configs])


def _rows(cell: Cell, playing: Playing) -> Any:
    return rows(cell, RUNS, finish(playing).outcomes, "", None).drop_columns(PROVENANCE)
