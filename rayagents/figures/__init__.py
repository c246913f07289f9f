"""The report's figures. Each draws on the caller's axes, from a table or data frame of games:

    figures.growth(ax, rayagents.load("results"), "comm_rounds", against="players")

All take `names`, `colours`, `legend_order` and `band`. One that these games have nothing for raises
`NothingToDraw`.
"""

from rayagents.figures.breakdowns import heat_map, regret_by_stage, side_by_side, statuses
from rayagents.figures.costs import (
    etc_and_theory,
    growth,
    overtaking,
    regret_and_theory,
    rounds_and_theory,
)
from rayagents.figures.curves import active_by_phase, regret_over_time
from rayagents.figures.slices import NothingToDraw

__all__ = [
    "NothingToDraw",
    "active_by_phase",
    "etc_and_theory",
    "growth",
    "heat_map",
    "overtaking",
    "regret_and_theory",
    "regret_by_stage",
    "regret_over_time",
    "rounds_and_theory",
    "side_by_side",
    "statuses",
]
