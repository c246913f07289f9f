"""Protocols against each other, game by game: one seed gives them all the same instances."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rayagents.analysis.summary import CellGames, Estimate, estimate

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
            measure: estimate(rival.values(measure)[mine] - baseline.values(measure)[theirs])
            for measure in COMPARED
        }
        comparisons.append(Comparison(baseline, rival, len(runs), differences))
    return comparisons
