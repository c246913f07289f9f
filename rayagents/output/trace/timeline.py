"""Drawing who pulled what."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rayagents.errors import BadInput
from rayagents.figures import style
from rayagents.figures.colours import COLOURS, MARKERS
from rayagents.game.rules import ABSENT, collisions_among
from rayagents.output.trace.replay import Timeline

MAX_NAMED_AGENTS = 12


def _look(agent: int) -> dict[str, Any]:
    return {"color": COLOURS[agent % len(COLOURS)], "marker": MARKERS[agent % len(MARKERS)]}


def draw_timeline(ax: Axes, timeline: Timeline) -> None:
    """A line for each agent, a box for each collision, and a band of colour for the stage."""
    first, pulls, _ = timeline
    rounds, players = np.arange(len(pulls)), pulls.shape[1]
    drawn = np.where(pulls == ABSENT, np.nan, pulls)
    entries: style.Entries = []
    for agent in range(players):
        lane = (agent - (players - 1) / 2) * 0.5 / players
        look: dict[str, Any] = _look(agent) | {"markersize": min(4, 220 / len(pulls))}
        ax.plot(
            rounds, drawn[:, agent] + lane, color=look["color"], lw=0.6, alpha=0.45, ds="steps-mid"
        )
        ax.plot(rounds, drawn[:, agent] + lane, linewidth=0, **look)
        if players <= MAX_NAMED_AGENTS:
            entries.append((Line2D([], [], **_look(agent), markersize=4), f"agent {agent}"))
    when, who = np.nonzero(collisions_among(pulls))
    when, where = np.unique([when, pulls[when, who]], axis=1)
    box: dict[str, Any] = {"facecolor": "#dddddd", "edgecolor": "black", "linewidth": 0.7}
    corners = np.array([(-0.45, -0.4), (0.45, -0.4), (0.45, 0.4), (-0.45, 0.4)])
    ax.add_collection(
        PolyCollection(list(np.column_stack([when, where])[:, None] + corners), **box)
    )
    entries.append((Patch(**box), "collision"))

    painted = {}
    for stage, start, end in timeline.stretches():
        name = stage.name.lower()
        tint = to_rgba(style.STAGE_COLOURS[name], 0.45)  # paler than any agent
        ax.axvspan(start - 0.5, end - 0.5, 0.96, 1, color=tint, linewidth=0)
        painted[style.STAGE_NAMES[name]] = tint
    entries += [(Patch(color=tint, linewidth=0), name) for name, tint in painted.items()]

    high = max(int(pulls.max()), 0)
    low = int(pulls.min(where=pulls != ABSENT, initial=high))
    ax.set(xlim=(-0.5, len(pulls) - 0.5), ylim=(low - 0.6, high + 0.6 + 0.05 * (high - low + 1)))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ticks = MaxNLocator(12, integer=True, min_n_ticks=1).tick_values(low - 0.5, high + 0.5)
    ax.set_yticks([arm for arm in ticks if low <= arm <= high])
    ax.xaxis.set_major_formatter(FuncFormatter(lambda offset, _: f"{first + int(offset):,}"))
    style.label_axes(ax, "", entries, "round", "arm")


def save_timeline(timeline: Timeline, title: str, path: Path) -> None:
    figure = Figure(figsize=(7, 3.2), layout="constrained", dpi=220)
    ax = figure.add_subplot()
    draw_timeline(ax, timeline)
    ax.set_title(style.wrap(title, 6.3), loc="left")
    try:
        figure.savefig(path)
    except OSError as error:
        raise BadInput(f"Cannot write the timeline to {path}: {error.strerror}.") from None
