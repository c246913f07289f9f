"""Cell by cell: the M × K map, regret by stage, statuses, and protocols side by side."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from rayagents.analysis.comparison import contests, game_settings
from rayagents.analysis.summary import CellGames
from rayagents.common.formatting import MEASURE_NAMES, scientific
from rayagents.figures import colours, style
from rayagents.figures.slices import NothingToDraw, narrow
from rayagents.figures.style import Games
from rayagents.game.outcome import Status
from rayagents.results.schema import STAGES

MAX_ROWS, MAX_WORST = 16, 8
ANNOTATED_PER_INCH = 1
STATUS_LOOKS = {
    Status.COMMITTED: (colours.BLUE, ""),
    Status.WRONG_ARMS: (colours.RED, "xx"),
    Status.UNCOMMITTED: (colours.ORANGE, "//"),
    Status.NEVER_COMMITS: ("#bbbbbb", ""),
    Status.INIT_FAILED: ("black", ""),
}
STAGE_HATCHES = {"init": "..", "explore": "", "comm": "", "exploit": "//"}


def heat_map(
    ax: Axes, games: Games, measure: str = "comm_rounds", protocol: str | None = None, **look: Any
) -> None:
    """A measure over M and K, for one protocol: the first, unless another is named."""
    study = style.study_of(games, look)
    measured = [cell for cell in study.cells if len(cell.values(measure))] or study.cells
    protocol = protocol or measured[0].settings["protocol"]
    cells = [c for c in measured if c.settings["protocol"] == protocol]
    groups, held = narrow(study, cells, 1, lambda cell: cell.family)
    label, cells = max(groups.items(), key=lambda item: study.is_current(item[1][0]))
    held = ", ".join(filter(None, [held, label]))
    players, arms = (sorted({c.settings[name] for c in cells}) for name in ("players", "arms"))
    grid = np.full((len(players), len(arms)), np.nan)
    places = [(players.index(c.settings["players"]), arms.index(c.settings["arms"])) for c in cells]
    for place, cell in zip(places, cells, strict=True):
        grid[place] = style.central(study, cell, measure).mean
    if min(grid.shape) < 2 or len(cells) <= max(grid.shape) or not (grid > 0).any():
        raise NothingToDraw("A heat map needs a grid of players and arms, and some cost.")

    norm = LogNorm(grid[grid > 0].min(), max(np.nanmax(grid), 1.01 * grid[grid > 0].min()))
    image = ax.imshow(grid, cmap="cividis", norm=norm, origin="lower", aspect="auto")
    for (row, column), cell in zip(places, cells, strict=True):
        value, roomy = (
            grid[row, column],
            len(arms) <= ANNOTATED_PER_INCH * style.inches(ax) and len(players) <= 12,
        )
        text = (scientific(value, 2 if np.nanmax(grid) >= 1e5 else 3, 1e5) if roomy else "") + (
            "*" if style.is_marked(cell) else ""
        )
        colour = "white" if value > 0 and norm(value) < 0.55 else "black"
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=style.POINTS)
    for axis, values in ((ax.xaxis, arms), (ax.yaxis, players)):
        step = -(-len(values) // 6)
        axis.set_ticks(range(0, len(values), step), map(str, values[::step]))
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)))
    bar.set_label(style.wrap(MEASURE_NAMES.get(measure, measure), 2.2))
    bar.formatter, bar.minorformatter = style.Ticks(), NullFormatter()
    if norm.vmax < 100 * norm.vmin:  # type: ignore[operator]
        bar.locator = LogLocator(subs=(1, 2, 5))
    marked = style.marked_entry(cells)[0][1]
    style.label_axes(
        ax, held, [], "arms, K" + (f"      * {marked}" if marked else ""), "players, M"
    )
    ax.grid(False)


def regret_by_stage(ax: Axes, games: Games, **look: Any) -> None:
    """Each stage's share of a cell's regret."""
    study = style.study_of(games, look)
    groups, held = narrow(study, [c for c in study.cells if _stage_regrets(c).sum()], MAX_ROWS)
    shares = np.array(
        [_stage_regrets(cell) / _stage_regrets(cell).sum() for cell, *_ in groups.values()]
    )
    looks = [(style.STAGE_NAMES[s], style.STAGE_COLOURS[s], STAGE_HATCHES[s]) for s in STAGES]
    style.label_axes(ax, held, _stack(ax, shares, looks), "share of regret")
    style.row_labels(ax, groups)


def statuses(ax: Axes, games: Games, **look: Any) -> None:
    """How each cell's games ended. Where there are too many cells, those that went worst."""
    study = style.study_of(games, look)
    fine = (Status.COMMITTED, Status.NEVER_COMMITS)
    worst = sorted(study.cells, key=lambda c: sum(c.counts[s] for s in fine) / len(c))
    if too_many := len(worst) > MAX_ROWS:
        worst = worst[:MAX_WORST]
    groups, held = narrow(study, [cell for cell in study.cells if cell in worst], MAX_ROWS)
    if too_many:
        held = f"the worst {MAX_WORST} of {len(study.cells):,} cells; {held}".rstrip("; ")
    shares = np.array(
        [[n / len(cell) for n in cell.counts.values()] for cell, *_ in groups.values()]
    )
    looks = [(status.value.replace("_", " "), *STATUS_LOOKS[status]) for status in Status]
    style.label_axes(ax, held, _stack(ax, shares, looks), "share of games")
    style.row_labels(ax, groups)


def side_by_side(ax: Axes, games: Games, measure: str = "regret", **look: Any) -> None:
    """Protocols on the same games, with 95% intervals."""
    study = style.study_of(games, look)
    measured = [cell for cell in study.cells if len(cell.values(measure))]
    compared = [cell for group in contests(measured) for cell in group]
    groups, held = narrow(study, compared, 3, game_settings)
    cells = [cell for group in groups.values() for cell in group]
    names = list(dict.fromkeys(study.name(c) for c in study.cells if c in set(cells)))[:MAX_ROWS]
    if not any(cell.estimate(measure).mean for cell in cells):
        raise NothingToDraw(f"No protocol has any {measure}.")

    entries: style.Entries = []
    for number, (label, group) in enumerate(groups.items()):
        shown = [cell for cell in group if study.name(cell) in names]
        rows = np.array([names.index(study.name(cell)) for cell in shown], float)
        rows += (number - (len(groups) - 1) / 2) * 0.7 / len(groups)
        means, lows, highs = (
            np.array([style.central(study, c, measure) for c in shown]).reshape(-1, 3).T
        )
        edges = [colours.protocol_look(study, *c.protocol_and_version)["color"] for c in shown]
        faces = [
            "white" if style.is_marked(c) else edge for c, edge in zip(shown, edges, strict=True)
        ]
        marker = colours.MARKERS[number % len(colours.MARKERS)]
        ax.hlines(rows, lows, highs, colors=edges, linewidth=1.2)
        ax.scatter(means, rows, 16, faces, marker=marker, edgecolors=edges, zorder=3)
        entries.append((Line2D([], [], color=colours.GREY, marker=marker, linestyle="none"), label))
    style.scale(ax.xaxis, [style.central(study, cell, measure).mean for cell in cells], room=3)
    title = MEASURE_NAMES.get(measure, measure)
    style.label_axes(ax, held, entries + style.marked_entry(cells), title)
    style.name_rows(ax, names)


def _stage_regrets(cell: CellGames) -> np.ndarray:
    """Games of format 1 may have negative regret, which a share cannot show."""
    return np.maximum(0, [cell.estimate(f"{stage}_regret").mean for stage in STAGES])


def _stack(ax: Axes, shares: np.ndarray, looks: list[tuple[str, str, str]]) -> style.Entries:
    entries: style.Entries = []
    starts = np.cumsum(shares, axis=1) - shares
    for column, (name, colour, hatch) in enumerate(looks):
        if shares[:, column].any():
            paint: dict[str, Any] = {
                "facecolor": colour,
                "hatch": hatch,
                "edgecolor": "white",
                "linewidth": 0,
            }
            ax.barh(
                range(len(shares)), shares[:, column], 0.75, starts[:, column], label=name, **paint
            )
            entries.append((Patch(**paint), name))
    ax.set_xlim(0, 1)
    ax.set_xticks([0, 0.5, 1])
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return entries
