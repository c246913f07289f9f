"""The cells that a sweep's settings span."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import Any, NamedTuple

from rayagents.catalogue.lookup import find_protocol
from rayagents.catalogue.protocol import Protocol
from rayagents.common import sources
from rayagents.common.formatting import size_in_words
from rayagents.common.resources import available_memory
from rayagents.engine.cell import Cell
from rayagents.errors import BadInput
from rayagents.settings.labels import setting_value
from rayagents.settings.reading import default, flag
from rayagents.settings.specs import MAX_ARMS
from rayagents.settings.table import KINDS, MAX_GAMES, Instance, Settings
from rayagents.settings.values import ArmCount, Arrivals, Family, Means
from rayagents.sweeps.forecast import MAX_GAME_BYTES, forecast

MAX_CELLS = 100_000


class Grid(NamedTuple):
    protocols: list[Protocol]
    cells: list[Cell]
    skipped: str | None
    """A notice of the cells that cannot be played, if there are any."""


def make_grid(settings: Settings, on_this_machine: bool = True) -> Grid:
    """Refuses a grid that is past a limit, or has a game that needs too much memory."""
    sources.require_unchanged(*sources.PLAYING_CODE)
    found = map(find_protocol, settings.protocol)
    protocols = list({(str(protocol), protocol.version): protocol for protocol in found}.values())
    _check_means(settings)
    _check_teams(settings)
    _check_size(settings, protocols)
    memory = min(available_memory(), MAX_GAME_BYTES) if on_this_machine else MAX_GAME_BYTES
    cells, objections = [], Counter[str]()
    for cell in _candidates(settings, protocols):
        if objection := cell.objection:
            objections[objection] += 1
        else:
            _check_memory(cell, memory)
            cells.append(cell)
    if not cells:
        raise BadInput(f"No game can be played: {'; '.join(objections)}.")
    reasons = "; ".join(f"{count} where {reason}" for reason, count in objections.items())
    return Grid(protocols, cells, f"Skipping cells: {reasons}." if objections else None)


def only_cell(settings: Settings) -> Cell:
    """The cell of a single game."""
    for name, values in {**settings.grid, "protocol": settings.protocol}.items():
        if len(values) > 1:
            raise BadInput(
                f"One game takes one value of {flag(name)}; to play several, use a sweep."
            )
    protocol = find_protocol(settings.protocol[0])
    (means,), (arrivals,) = _values(settings, "means"), _values(settings, "arrivals")
    if len(_players(settings, protocol, means, arrivals)) > 1:
        raise BadInput("Say how many agents play: give players (-M).")
    if "arms" not in settings.grid and not means.arms:
        raise BadInput("Say how many arms there are: give arms (-K), or a list of means.")
    return make_grid(replace(settings, protocol=(protocol,))).cells[0]


def _values(settings: Settings, name: str) -> tuple[Any, ...]:
    return settings.grid.get(name) or default(name)


def _candidates(settings: Settings, protocols: Sequence[Protocol]) -> Iterator[Cell]:
    names = [*KINDS, "horizon"]
    for protocol, *values in product(protocols, *(_values(settings, name) for name in names)):
        game = dict(zip(names, values, strict=True))
        for players in _players(settings, protocol, game["means"], game["arrivals"]):
            counts = (count.given(players) for count in _arms(settings, game["means"]))
            for arms in dict.fromkeys(counts):
                if arms > MAX_ARMS:
                    raise BadInput(f"--arms comes to {arms:,}, and the limit is {MAX_ARMS:,}.")
                yield Cell(protocol, Instance(players=players, arms=arms, **game))


def _players(
    settings: Settings, protocol: Protocol, means: Means, arrivals: Arrivals
) -> tuple[int, ...]:
    if fixed := means.players or arrivals.players:
        return (fixed,)
    alone = protocol.traits.single_agent and "players" not in settings.grid
    return (1,) if alone else _values(settings, "players")


def _arms(settings: Settings, means: Means) -> tuple[ArmCount, ...]:
    return (ArmCount(means.arms),) if means.arms else _values(settings, "arms")


def _check_teams(settings: Settings) -> None:
    for name in ("means", "arrivals"):
        fixed = {value.players for value in _values(settings, name)}
        for players in settings.grid.get("players", ()):
            if None not in fixed and players not in fixed:
                raise BadInput(
                    f"--players is {players}, but {flag(name)} is for {min(fixed)} agents."
                )


def _check_means(settings: Settings) -> None:
    all_means = _values(settings, "means")
    for means, rewards in product(all_means, _values(settings, "rewards")):
        if not means.bounded and rewards.family in (Family.BERNOULLI, Family.BINOMIAL):
            raise BadInput(
                f"--means {setting_value('means', means)} puts a mean outside [0, 1], where "
                f"{rewards} has none."
            )
    if all(means.arms for means in all_means):
        listed = {means.arms for means in all_means}
        teams = {means.players for means in all_means if means.players}
        for count in settings.grid.get("arms", ()):
            if listed.isdisjoint(map(count.given, teams or _values(settings, "players"))):
                raise BadInput(f"--arms is {count}, but --means lists {min(listed)} arms.")


def _check_size(settings: Settings, protocols: Sequence[Protocol]) -> None:
    kinds = product(protocols, _values(settings, "means"), _values(settings, "arrivals"))
    sizes = sum(
        len(_players(settings, protocol, means, arrivals)) * len(_arms(settings, means))
        for protocol, means, arrivals in islice(kinds, MAX_CELLS + 1)
    )
    others = [name for name in (*KINDS, "horizon") if name not in ("means", "arrivals")]
    cells = sizes * math.prod(len(_values(settings, name)) for name in others)
    if cells > MAX_CELLS:
        raise BadInput(f"The grid has {cells:,} cells, and the limit is {MAX_CELLS:,}.")
    if (games := cells * settings.runs) > MAX_GAMES:
        raise BadInput(f"The sweep has {games:,} games, and the limit is {MAX_GAMES:,}.")


def _check_memory(cell: Cell, memory: int) -> None:
    if (needed := forecast(cell).game_bytes) > memory:
        raise BadInput(
            f"The messages of {cell} would take about {size_in_words(needed)} of memory, and a "
            f"game may have {size_in_words(memory)}. Use fewer players or arms."
        )
