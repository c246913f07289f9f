"""The cells that a sweep's settings span."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from rayagents.catalogue.protocol import Protocol
from rayagents.common.formatting import size_in_words
from rayagents.engine.cell import Cell
from rayagents.errors import BadInput
from rayagents.settings.instance import Family, Instance, Means
from rayagents.settings.specs import MAX_ARMS, ArmCount
from rayagents.settings.table import MAX_GAMES, Settings
from rayagents.sweeps.forecast import MAX_GAME_BYTES, forecast

DEFAULT_PLAYERS = (2, 4, 8, 16)
DEFAULT_ARMS = (ArmCount(20), ArmCount(40), ArmCount(80))
MAX_CELLS = 100_000


class Grid(NamedTuple):
    cells: list[Cell]
    skipped: str | None
    """A notice of the cells that cannot be played, if there are any."""


def span(settings: Settings, memory: int = MAX_GAME_BYTES) -> Grid:
    """Refuses a grid that is past a limit, or has a game that needs more than `memory` bytes."""
    _check_means(settings)
    _check_size(settings)
    cells, objections = [], Counter[str]()
    for cell in _candidates(settings):
        instance = cell.instance
        if instance.players > instance.arms:
            objections["there are more players than arms"] += 1
        elif objection := cell.protocol.objection(instance):
            objections[objection] += 1
        else:
            _check_memory(cell, min(memory, MAX_GAME_BYTES))
            cells.append(cell)
    if not cells:
        raise BadInput(f"No game can be played: {'; '.join(objections)}.")
    reasons = "; ".join(f"{count} where {reason}" for reason, count in objections.items())
    return Grid(cells, f"Skipping cells: {reasons}." if objections else None)


def only_cell(settings: Settings, memory: int = MAX_GAME_BYTES) -> Cell:
    """The cell of a single game."""
    for name in ("players", "arms", "horizon", "protocol", "means", "rewards"):
        if len(getattr(settings, name) or ()) > 1:
            raise BadInput(f"One game takes one value of --{name}; to play several, use a sweep.")
    if not settings.players and not settings.protocol[0].traits.single_agent:
        raise BadInput("Say how many agents play: give players (-M).")
    if not settings.arms and settings.means[0].family != "list":
        raise BadInput("Say how many arms there are: give arms (-K), or a list of means.")
    return span(settings, memory).cells[0]


def _candidates(settings: Settings) -> Iterator[Cell]:
    games = product(settings.protocol, settings.means, settings.rewards, settings.horizon)
    for protocol, means, rewards, horizon in games:
        for players in _players(settings, protocol):
            for arms in dict.fromkeys(count.given(players) for count in _arms(settings, means)):
                if arms > MAX_ARMS:
                    raise BadInput(f"--arms comes to {arms:,}, and the limit is {MAX_ARMS:,}.")
                order, seed = settings.order, settings.seed
                yield Cell(protocol, Instance(players, arms, horizon, means, order, rewards, seed))


def _players(settings: Settings, protocol: Protocol) -> tuple[int, ...]:
    return settings.players or ((1,) if protocol.traits.single_agent else DEFAULT_PLAYERS)


def _arms(settings: Settings, means: Means) -> tuple[ArmCount, ...]:
    if means.family == "list":
        return (ArmCount(len(means.numbers)),)
    return settings.arms or DEFAULT_ARMS


def _check_means(settings: Settings) -> None:
    for means, rewards in product(settings.means, settings.rewards):
        if not means.bounded and rewards.family in (Family.BERNOULLI, Family.BINOMIAL):
            raise BadInput(f"--means {means} puts a mean outside [0, 1], where {rewards} has none.")
    if settings.arms and all(means.family == "list" for means in settings.means):
        listed = {len(means.numbers) for means in settings.means}
        for count in settings.arms:
            if not count.per_player and count.number not in listed:
                raise BadInput(f"--arms is {count}, but --means lists {min(listed)} arms.")


def _check_size(settings: Settings) -> None:
    teams = sum(len(_players(settings, protocol)) for protocol in settings.protocol)
    arms = sum(len(_arms(settings, means)) for means in settings.means)
    cells = math.prod([teams, arms, len(settings.horizon), len(settings.rewards)])
    if cells > MAX_CELLS:
        raise BadInput(f"The grid has {cells:,} cells, and the limit is {MAX_CELLS:,}.")
    if cells * settings.runs > MAX_GAMES:
        games = cells * settings.runs
        raise BadInput(f"The sweep has {games:,} games, and the limit is {MAX_GAMES:,}.")


def _check_memory(cell: Cell, memory: int) -> None:
    if (needed := forecast(cell).game_bytes) > memory:
        raise BadInput(
            f"The messages of {cell} would take about {size_in_words(needed)} of memory, and a "
            f"game may have {size_in_words(memory)}. Use fewer players or arms."
        )
