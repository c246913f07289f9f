"""Protocols against each other, game by game: one seed gives them all the same instances."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rayagents.analysis.summary import CellGames, Estimate, Unfit, estimate

COMPARED = ("regret", "comm_rounds")


class Comparison(NamedTuple):
    baseline: CellGames
    rival: CellGames
    pairs: int
    differences: dict[str, Estimate]
    """The rival's figure less the baseline's, over the runs that both have."""


def game_settings(cell: CellGames) -> dict[str, Any]:
    return {name: value for name, value in cell.settings.items() if not name.startswith("protocol")}


def compare(cells: Sequence[CellGames]) -> list[Comparison]:
    """Each cell against the first that has the same games."""
    baselines: dict[tuple[Any, ...], CellGames] = {}
    comparisons = []
    for rival in cells:
        baseline = baselines.setdefault(tuple(game_settings(rival).values()), rival)
        if baseline is rival:
            continue
        runs, mine, theirs = np.intersect1d(rival["run"], baseline["run"], return_indices=True)
        differences = {
            measure: estimate(rival.values(measure)[mine] - baseline.values(measure)[theirs], True)
            for measure in COMPARED
        }
        comparisons.append(Comparison(baseline, rival, len(runs), differences))
    return comparisons


class Standing(NamedTuple):
    """A protocol across the games that it shares with others."""

    cell: CellGames
    """Any of its cells, to name it by."""
    contests: int
    wins: int
    """Where its mean regret is the least."""
    clear_wins: int
    """Where it also beats every rival run by run, with 95% confidence."""
    ratio: float
    """Its regret over the least, as a geometric mean."""


def contests(cells: Sequence[CellGames]) -> list[list[CellGames]]:
    """The cells that played the same games, wherever there is something to learn."""
    rivals: dict[tuple[Any, ...], list[CellGames]] = {}
    for cell in cells:
        rivals.setdefault(tuple(game_settings(cell).values()), []).append(cell)
    groups = [group for group in rivals.values() if len(group) > 1]
    return [group for group in groups if group[0].unfit != Unfit.NOTHING_TO_LEARN]


def standings(cells: Sequence[CellGames]) -> list[Standing]:
    """The best first."""
    results: dict[tuple[str, str], list[tuple[CellGames, bool, bool, float]]] = {}
    for group in contests(cells):
        best, *others = sorted(group, key=lambda cell: cell.estimate("regret").mean)
        least = best.estimate("regret").mean
        clear = all(c.differences["regret"].low > 0 for c in compare([best, *others]))
        for cell in group:
            regret, protocol = cell.estimate("regret").mean, cell.protocol_and_version
            ratio = regret / least if least > 0 else np.nan
            results.setdefault(protocol, []).append(
                (cell, regret == least, cell is best and clear, ratio)
            )
    table = []
    for own in results.values():
        own_cells, wins, clear_wins, ratios = zip(*own, strict=True)
        known = [ratio for ratio in ratios if ratio > 0]
        ratio = float(np.exp(np.mean(np.log(known)))) if known else np.nan
        table.append(Standing(own_cells[0], len(own), sum(wins), sum(clear_wins), ratio))
    return sorted(
        table, key=lambda standing: (np.nan_to_num(standing.ratio, nan=np.inf), -standing.wins)
    )
