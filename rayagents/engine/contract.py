"""The checks that every built-in protocol passes, for users to run on theirs."""

import pickle
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rayagents.agents.batch import AgentBatch
from rayagents.catalogue.lookup import find_protocol
from rayagents.catalogue.pickling import pickled
from rayagents.catalogue.protocol import Protocol
from rayagents.common import sources
from rayagents.engine.cell import Cell
from rayagents.engine.match import finish, play_here
from rayagents.engine.planned import LocalAgents, play_together
from rayagents.engine.playing import Playing
from rayagents.errors import ProtocolError
from rayagents.results.rows import rows
from rayagents.results.schema import PROVENANCE
from rayagents.settings.reading import one_instance
from rayagents.settings.table import Instance
from rayagents.toolkit.definition import Traits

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
EASY_ARMS, EASY_RUNS, MAX_LATE_LOSS = 6, range(5), 0.25


def check(protocol: Any, *, learns: bool = True) -> list[str]:
    """Play small and awkward games in every way that an engine may, and compare the rows.

    Takes whatever `--protocol` does, or the function itself. Returns the games that it passed
    on, or raises `ProtocolError` to say what is wrong. Unless `learns` is false, it must also
    learn an easy game.
    """
    sources.require_unchanged(*sources.PLAYING_CODE)
    protocol, passed = find_protocol(protocol), []
    sealed = pickled(protocol)
    for game in _games(protocol.traits):
        cell = Cell(protocol, game)
        if not cell.objection:
            _check_cell(cell, sealed)
            passed.append(str(cell))
    if learns:
        _check_it_learns(protocol)
    return passed


def _games(traits: Traits) -> Iterator[Instance]:
    """The other kinds of game are for the protocols that say that they are made for them."""
    for players, arms, horizon, means, rewards in GAMES:
        yield one_instance(players, arms, horizon=horizon, means=means, rewards=rewards)
    yield one_instance(3, 4, horizon=400, means="matrix:uniform")
    sensing = "none" if traits.senses_collisions is False else "collisions"
    if sensing == "none":
        yield one_instance(3, 5, horizon=400, means="uniform", sensing=sensing)
    if not traits.common_start:
        yield one_instance(3, 5, horizon=400, arrivals="at:9,0,150", sensing=sensing)
    if not traits.nobody_leaves:
        yield one_instance(3, 5, horizon=400, arrivals="poisson:40,90", sensing=sensing)


def _check_it_learns(protocol: Protocol) -> None:
    players = 1 if protocol.traits.single_agent else 2
    means = [0.9, 0.6][:players] + [0.1] * (EASY_ARMS - players)
    horizon = 10**5 if protocol.runner.plans_ahead else 10**6  # compiled rounds are cheap
    cell = Cell(protocol, one_instance(players, EASY_ARMS, horizon=horizon, means=means))
    losses = []
    for outcome in finish(play_here(cell, EASY_RUNS)).outcomes:
        late = np.searchsorted(outcome.curve_rounds, 0.9 * horizon)
        regret = outcome.curve_regret[-1] - outcome.curve_regret[late]
        losses.append(regret / (horizon - outcome.curve_rounds[late]) / sum(means[:players]))
    if (loss := np.mean(losses)) > MAX_LATE_LOSS:
        raise ProtocolError(
            f"{cell} does not learn: in the last tenth of this easy game it still loses {loss:.0%} "
            "of the best reward. If it is not meant to by then, check it with learns=False."
        )


def _check_cell(cell: Cell, sealed: bytes) -> None:
    ways: dict[str, Callable[[], Playing]] = {}
    again = "when played again: take all randomness from rng, and keep nothing between games"
    ways[again] = lambda: play_here(cell, RUNS)
    horizon = cell.instance.horizon
    one_mind = cell.protocol.traits.centralised
    if cell.protocol.busy_rounds(horizon)[1] <= MAX_BUSY_ROUNDS and not one_mind:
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
    copies = (pickle.loads(sealed) for _ in range(cell.instance.players))
    return LocalAgents([AgentBatch(copy, len(RUNS)) for copy in copies])


def _rows(cell: Cell, playing: Playing) -> Any:
    return rows(cell, RUNS, finish(playing).outcomes, "", None).drop_columns(PROVENANCE)
