"""The course of a game: regret over time, and the team over phases."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rayagents.analysis.study import Study
from rayagents.analysis.summary import CellGames, estimates, quantiles
from rayagents.figures import style
from rayagents.figures.slices import MAX_SERIES, NothingToDraw, narrow
from rayagents.figures.style import Games
from rayagents.game.outcome import Status
from rayagents.plan import Floats


def regret_over_time(ax: Axes, games: Games, logarithmic: bool = True, **look: Any) -> None:
    """Mean regret so far, in a band that is its 95% interval."""
    study = style.study_of(games, look)
    groups, held = narrow(study, study.cells, MAX_SERIES)
    entries: style.Entries = []
    times, heights, settled = [], [], 1
    summarise = quantiles if study.look.band == "quantiles" else estimates
    for number, (label, (cell, *_)) in enumerate(groups.items()):
        curves = cell.nested("curve")
        points, label = curves.flatten(), _with_sample(label, cell, len(curves))
        rounds = points.field("round").to_numpy()[: len(points) // len(curves)]
        means, lows, highs = summarise(points.field("regret").to_numpy().reshape(len(curves), -1))
        shown = means > 0 if logarithmic else np.full(len(means), True)
        entries.append(_line(ax, study, number, label, cell, rounds[shown], means[shown]))
        colour = entries[-1][0].get_color()  # type: ignore[attr-defined]
        ax.fill_between(rounds[shown], lows[shown], highs[shown], color=colour, alpha=0.2, lw=0)
        settled = max(settled, rounds[np.argmax(means == means[-1])])
        times += rounds[shown].tolist()
        heights += means[shown].tolist()
    if not any(heights):
        raise NothingToDraw("There is no regret to draw.")
    if not logarithmic and 2 * settled < max(times):  # the rest is flat
        ax.set_xlim(-0.05 * settled, 2 * settled)
    style.scale(ax.xaxis, times, logarithmic)
    style.scale(ax.yaxis, heights, logarithmic)
    style.label_axes(ax, held, entries, "round", "regret so far")


def active_by_phase(ax: Axes, games: Games, what: str = "players", **look: Any) -> None:
    """The mean number of active `players` or `arms` in each phase of the last restart."""
    study = style.study_of(games, look)
    phased = {
        cell.settings["protocol"] for cell in study.cells if len(_active(cell, what, 1)[0]) > 1
    }
    cells = [cell for cell in study.cells if cell.settings["protocol"] in phased]
    groups, held = narrow(study, cells, MAX_SERIES)
    entries = [
        _line(ax, study, number, label, cell, *_active(cell, what))
        for number, (label, (cell, *_)) in enumerate(groups.items())
    ]
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))
    ax.set_ylim(-0.04 * ax.dataLim.ymax, 1.06 * ax.dataLim.ymax)
    style.label_axes(
        ax, held, entries, "phase", f"active {'agents' if what == 'players' else what}"
    )


def _with_sample(label: str, cell: CellGames, games: int) -> str:
    return label if games == len(cell) else f"{label} (first {games:,} runs)".lstrip()


def _active(cell: CellGames, what: str, most: int | None = None) -> tuple[Floats, Floats]:
    """A game that has ended its phases counts as 0 in the later ones."""
    lists = cell.nested("phases", most)
    rows, game = lists.flatten(), lists.value_parent_indices().to_numpy()
    restart, phase, active = (rows.field(name).to_numpy() for name in ("restart", "phase", what))
    latest = np.zeros(len(lists), np.int64)
    np.maximum.at(latest, game, restart)
    last = restart == latest[game]
    phases, place = np.unique(phase[last], return_inverse=True)
    means = np.bincount(place, active[last]) / len(lists)
    if len(phases) > 1 and not cell.cut_short and Status.NEVER_COMMITS not in set(cell["status"]):
        return np.append(phases, phases[-1] + 1), np.append(means, 0)
    return phases, means


def _line(
    ax: Axes, study: Study, number: int, label: str, cell: CellGames, xs: Floats, ys: Floats
) -> tuple[Artist, str]:
    own, series = style.series_look(ax, study, cell, label)
    dashes = style.DASHES[series % len(style.DASHES)]
    every = (0.02 * number, 0.2) if len(xs) > 30 else 1
    look: dict[str, Any] = own | {
        "linestyle": dashes,
        "markevery": every,
        "markersize": 3.5,
    }
    (line,) = ax.plot(xs, ys, label=label, **look)
    label = label or study.name(cell)
    return line, f"{label} (cut short)" if cell.cut_short else label
