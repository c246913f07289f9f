"""Cost against a setting, with intervals and with theory."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from rayagents.analysis.study import Study
from rayagents.analysis.summary import CellGames, Estimate
from rayagents.common.formatting import MEASURE_NAMES, scientific
from rayagents.figures import colours, style
from rayagents.figures.slices import NothingToDraw, Series, Slice, along, narrow, swept_options
from rayagents.figures.style import Games
from rayagents.settings.table import GAME_SETTINGS

Theory = Mapping[str, tuple[Callable[[CellGames], float], str]]
"""Lines to draw beside each series: by name, a cell's value and a line style."""

MAX_BESIDE_THEORY = 3
LOWER_BOUND = "centralised lower bound"
"""It is the game's, and no protocol's."""


def growth(
    ax: Axes, games: Games, measure: str = "comm_rounds", against: str = "players", **look: Any
) -> None:
    """A measure against a setting or a protocol's option, log-log, with 95% intervals.

    Communication rounds are drawn with their noise-free prediction.
    """
    study = style.study_of(games, look)
    talking = [cell for cell in study.cells if len(cell.values(measure))]
    if measure.startswith("comm_"):
        talking = [cell for cell in talking if cell.estimate(measure).mean]
    theory: Theory = (
        {"noise-free": (study.predicted_rounds, ":")} if measure == "comm_rounds" else {}
    )
    _draw(ax, study, along(study, against, talking), measure, theory)


def rounds_and_theory(ax: Axes, games: Games, **look: Any) -> None:
    """Communication rounds beside their noise-free prediction and their upper bound."""
    study = style.study_of(games, look)
    talking = [cell for cell in study.cells if cell.estimate("comm_rounds").mean > 0]
    theory = {
        "noise-free": (study.predicted_rounds, ":"),
        "upper bound": (study.rounds_bound, "--"),
    }
    _draw(ax, study, _any_slice(study, talking, study.predicted_rounds), "comm_rounds", theory)


def regret_and_theory(ax: Axes, games: Games, **look: Any) -> None:
    """Regret beside the centralised lower bound, which is asymptotic."""
    study = style.study_of(games, look)
    chosen = _any_slice(study, study.cells, study.regret_lower_bound)
    _draw(ax, study, chosen, "regret", {LOWER_BOUND: (study.regret_lower_bound, "-.")})


def etc_and_theory(ax: Axes, games: Games, **look: Any) -> None:
    """The regret of `etc` beside its bound and, for two Gaussian arms, its exact value."""
    study = style.study_of(games, look)
    chosen = _any_slice(study, study.cells, study.etc_bound)
    tuned = [cell for cell in study.cells if _is_tuned(study, cell)]
    shared = [name for name in GAME_SETTINGS if name != "means"]
    groups = {tuple(cell.settings[name] for name in shared) for cell in tuned}
    if len(tuned) > 1 and len(groups) == 1:
        tuned.sort(key=study.gap)
        series = Series("etc, told the true gap", list(map(study.gap, tuned)), tuned)
        chosen = Slice("gap, Δ", [series], "")
    theory = {"exact": (study.etc_exact, ":"), "upper bound": (study.etc_bound, "--")}
    _draw(ax, study, chosen, "regret", theory, logarithmic=False)


def overtaking(ax: Axes, games: Games, against: str = "players", **look: Any) -> None:
    """Communication regret over exploration regret: above 1, talking costs more than learning."""
    study = style.study_of(games, look)
    cells = [cell for cell in study.cells if cell.talk_over_learning > 0]
    chosen = along(study, against, cells)
    _draw(ax, study, chosen, "regret of communication ÷ that of exploration", {}, _ratio)
    ax.axhline(1, color=colours.GREY, linewidth=0.8)


def _ratio(cell: CellGames) -> Estimate:
    return Estimate(cell.talk_over_learning, math.nan, math.nan)


def _is_tuned(study: Study, cell: CellGames) -> bool:
    protocol = study.protocol(cell)
    if not protocol or protocol.changed != ("gap",) or protocol.name != "etc":
        return False
    return math.isclose(protocol.options["gap"], study.gap(cell))


def _any_slice(
    study: Study, cells: Sequence[CellGames], theory: Callable[[CellGames], float]
) -> Slice:
    """Cells that have this theory, along the first setting that varies; failing that, by name."""

    def kind(cell: CellGames) -> tuple[Any, ...]:
        return cell.settings["protocol"], cell.settings["rewards"], cell.is_plain

    kinds = {kind(cell): cell for cell in cells}
    known = {name for name, cell in kinds.items() if not math.isnan(theory(cell))}
    cells = [c for c in cells if kind(c) in known]
    for axis in ("players", "arms", "horizon", "means", *swept_options(study)):
        try:
            return along(study, axis, cells, MAX_BESIDE_THEORY)
        except NothingToDraw:
            continue
    groups, held = narrow(study, cells, MAX_BESIDE_THEORY)
    names = [label or study.name(group[0]) for label, group in groups.items()]
    alone = zip(names, groups.values(), strict=True)
    return Slice("", [Series(name, [""], group[:1]) for name, group in alone], held)


def _draw(
    ax: Axes,
    study: Study,
    chosen: Slice,
    measure: str,
    theory: Theory,
    estimate: Callable[[CellGames], Estimate] | None = None,
    logarithmic: bool = True,
) -> None:
    positions = list(dict.fromkeys(x for series in chosen.series for x in series.positions))
    named = isinstance(positions[0], str)
    entries: style.Entries = []
    heights: list[float] = []
    lines_drawn: dict[str, dict[str, Any]] = {}
    for number, series in enumerate(chosen.series):
        xs = np.array(series.positions)
        look, nth = style.series_look(ax, study, series.cells[0], series.label)
        if named:  # side by side, so that intervals do not hide each other
            shift = (number - (len(chosen.series) - 1) / 2) * 0.5 / len(chosen.series)
            xs = np.array([positions.index(name) + shift for name in series.positions])
        estimates = [
            estimate(cell) if estimate else style.central(study, cell, measure)
            for cell in series.cells
        ]
        means, lows, highs = np.array(estimates).T
        ax.vlines(xs, lows, highs, color=look["color"], linewidth=1.2)
        (line,) = ax.plot(
            xs, means, "-" if not named else "", linewidth=0 if named else 1.4, **look
        )
        line.set(markersize=4, label=series.label)
        if not named and not theory:  # or dashes would pass for theory
            line.set_linestyle(style.DASHES[nth % len(style.DASHES)])
        marked = np.array([style.is_marked(cell) for cell in series.cells])
        ax.plot(xs[marked], means[marked], linewidth=0, markersize=5, mfc="white", **look)
        entries.append((line, series.label or study.name(series.cells[0])))
        heights += [*means, *lows[lows > 0], *highs]

        for name, (formula, dashes) in theory.items():
            values = np.array([formula(cell) for cell in series.cells])
            values[~np.isfinite(values) | (values <= 0)] = np.nan
            if not np.isnan(values).all():
                alone = named or np.count_nonzero(~np.isnan(values)) == 1
                mark = {"marker": "x" if dashes == ":" else "_", "markersize": 9, "linewidth": 0}
                lines_drawn[name] = {**(mark if alone else {"linewidth": 1.2}), "linestyle": dashes}
                colour = colours.GREY if name == LOWER_BOUND else look["color"]
                ax.plot(xs, values, color=colour, label=name, **lines_drawn[name])
                heights += values.tolist()

    for cell in chosen.references:
        label, level = study.label(cell.settings), style.central(study, cell, measure).mean
        look, number = style.series_look(ax, study, cell, label)
        line = ax.axhline(level, color=look["color"], ls=style.DASHES[1 + number % 3], label=label)
        entries.append((line, label))
        heights.append(level)
    entries += [(Line2D([], [], color=colours.GREY, **how), n) for n, how in lines_drawn.items()]
    entries += style.marked_entry([cell for series in chosen.series for cell in series.cells])
    style.scale(ax.yaxis, heights, logarithmic)
    _position_axis(ax, positions, logarithmic)
    style.label_axes(
        ax, chosen.held, entries, chosen.axis_title, MEASURE_NAMES.get(measure, measure)
    )


def _position_axis(ax: Axes, positions: list[float] | list[str], logarithmic: bool) -> None:
    plot_inches = style.inches(ax) - 0.9
    if isinstance(positions[0], str):
        spaced = (re.sub(r"([:,])(?=\S)", r"\1 ", str(name)) for name in positions)
        names = [style.wrap(name, 0.85 * plot_inches / len(positions), 5) for name in spaced]
        ax.set_xticks(range(len(names)), names, fontsize=style.POINTS)
        ax.set_xlim(-0.6, len(names) - 0.4)
        return
    # Ticks fall on the values that were played, as many as have room.
    values = np.array(sorted(positions), float)
    if logarithmic and values[0] > 0:
        ax.set_xscale("log")
        ax.xaxis.set_minor_locator(NullLocator())
    places = np.log(values) if ax.get_xscale() == "log" else values
    places = (places - places[0]) / (np.ptp(places) or 1) * 0.9 * plot_inches
    labels = [scientific(value, 3, 1e5) for value in values]
    ticks, free_from = [], -math.inf
    for number, (place, label) in enumerate(zip(places, labels, strict=True)):
        half = (len(label) + 0.7) * 0.32 * matplotlib.rcParams["font.size"] / 72
        if place - half >= free_from:
            ticks.append(number)
            free_from = place + half
    ax.set_xticks(values[ticks], [labels[number] for number in ticks])
