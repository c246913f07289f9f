"""Which figures a report has."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from matplotlib.axes import Axes

from rayagents import figures
from rayagents.analysis.study import Study
from rayagents.common.formatting import MEASURE_NAMES
from rayagents.figures.slices import swept_options
from rayagents.settings.table import KINDS, LETTERS

DrawPanel = Callable[[Axes, Study], None]

MAX_HEAT_MAPS, MAX_METRICS = 2, 12


class FigureSpec(NamedTuple):
    section: str
    name: str
    caption: str
    panels: list[DrawPanel]


def figure_specs(study: Study) -> Iterator[FigureSpec]:
    band = (
        "the median, and from 10% to 90% of games"
        if study.look.band == "quantiles"
        else "with 95% intervals"
    )
    for measure, title in MEASURE_NAMES.items():
        panels: list[DrawPanel] = [
            partial(figures.growth, measure=measure, against=size) for size in ("players", "arms")
        ]
        caption = f"{title.capitalize()} against the size of the game, {band}."
        if measure == "comm_rounds":
            caption += " A noise-free line may lie under its measurement."
        yield FigureSpec("growth", measure.replace("_", "-"), caption, panels)
    protocols = list(dict.fromkeys(cell.settings["protocol"] for cell in study.cells))
    maps: list[DrawPanel] = [
        partial(figures.heat_map, protocol=p) for p in protocols[:MAX_HEAT_MAPS]
    ]
    caption = "Mean communication rounds over M and K."
    if len(protocols) > MAX_HEAT_MAPS:
        caption += f" Only the first {MAX_HEAT_MAPS} protocols are drawn: see --legend-order."
    yield FigureSpec("growth", "heat-map", caption, maps)

    yield FigureSpec(
        "theory",
        "theory",
        "The noise-free line is what exact estimates would cost. The upper bound holds while every "
        "estimate is within its radius. The lower bound is asymptotic, so games may fall below it.",
        [figures.rounds_and_theory, figures.regret_and_theory],
    )
    yield FigureSpec(
        "theory", "etc", "Explore-then-commit against its theory.", [figures.etc_and_theory]
    )

    yield FigureSpec("regret", "stages", "Regret by stage.", [figures.regret_by_stage])
    yield FigureSpec(
        "regret",
        "overtaking",
        "Above the line, communication costs more regret than exploration.",
        [partial(figures.overtaking, against=size) for size in ("players", "arms")],
    )
    yield FigureSpec(
        "regret",
        "regret-over-time",
        f"Regret over time, {band}, on logarithmic axes and, while it grows, linear.",
        [partial(figures.regret_over_time, logarithmic=log) for log in (True, False)],
    )
    yield FigureSpec(
        "regret",
        "phases",
        "Agents and arms still active in each phase, on average.",
        [partial(figures.active_by_phase, what=what) for what in ("players", "arms")],
    )

    others = [name for name in ("horizon", *KINDS) if name in study.varied]
    for axis in [*others, *swept_options(study)]:
        panels = [
            partial(figures.growth, measure=m, against=axis) for m in ("comm_rounds", "regret")
        ]
        what = f"the {axis}" if axis in others else f"the option {axis}"
        yield FigureSpec("settings", f"by-{_file_name(axis)}", f"Cost against {what}.", panels)

    for number, metric in enumerate(study.metrics[:MAX_METRICS]):
        axes = dict.fromkeys([*LETTERS, *others, *swept_options(study)])
        panels = [partial(figures.growth, measure=metric, against=axis) for axis in axes]
        panels.append(partial(figures.side_by_side, measure=metric))
        caption = f"{metric}, as the protocol recorded it: the mean over its agents."
        yield FigureSpec("metrics", f"metric-{number + 1}-{_file_name(metric)}", caption, panels)

    sides: list[DrawPanel] = [
        partial(figures.side_by_side, measure=m) for m in ("regret", "comm_rounds")
    ]
    yield FigureSpec("protocols", "protocols", "Protocols on the same games.", sides)
    yield FigureSpec(
        "failures", "statuses", "How the games of each cell ended.", [figures.statuses]
    )


def _file_name(text: str) -> str:
    return "".join(letter if letter.isalnum() else "-" for letter in text[:40])
