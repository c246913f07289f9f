"""The look that all figures share. It holds at the width of a journal's column."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

from rayagents.analysis.look_checks import check_look
from rayagents.analysis.naming import Look
from rayagents.analysis.study import Study
from rayagents.analysis.summary import CellGames, Estimate, Unfit
from rayagents.common.formatting import scientific
from rayagents.figures.colours import GREEN, GREY, MARKERS, RED, SKY, YELLOW, protocol_look

DASHES: tuple[Any, ...] = ("-", "--", "-.", (0, (1, 1)))
STAGE_COLOURS = {"init": YELLOW, "explore": SKY, "comm": RED, "exploit": GREEN}
STAGE_NAMES = {
    "init": "initialisation",
    "explore": "exploration",
    "comm": "communication",
    "exploit": "exploitation",
}
POINTS = 8
"""The size of legends, titles and the names of rows."""
LETTERS_PER_INCH = 15.5
LEGEND = {"frameon": False, "fontsize": POINTS, "columnspacing": 1.2, "handletextpad": 0.5}

type Games = Any
"""A pyarrow table, or a pandas or Polars frame."""
Entries = list[tuple[Artist, str]]


@dataclass
class Shared:
    """What the panels of one figure have in common."""

    series: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    """The labels of each protocol's series, which take its markers in turn."""
    legends: dict[Axes, Entries] | None = None
    """If given, panels leave their entries here, for one legend."""
    panel_inches: float | None = None


_shared: WeakKeyDictionary[Any, Shared] = WeakKeyDictionary()


def shared(figure: Any) -> Shared:
    return _shared.setdefault(figure, Shared())


def study_of(games: Games, look: dict[str, Any]) -> Study:
    if isinstance(games, Study):
        return games
    check_look(chosen := Look.read(look))
    return Study(games, look=chosen)


def central(study: Study, cell: CellGames, measure: str) -> Estimate:
    """What is drawn of a cell: the middle and the ends of its band."""
    return cell.quantiles(measure) if study.look.band == "quantiles" else cell.estimate(measure)


def literal(text: str) -> str:
    """Matplotlib would read a pair of dollar signs as mathematics."""
    return text.replace("$", r"\$")


def series_look(ax: Axes, study: Study, cell: CellGames, label: str) -> tuple[dict[str, Any], int]:
    """Its protocol's colour and a marker, and which of that protocol's series it is."""
    look = protocol_look(study, *cell.protocol_and_version)
    labels = shared(ax.figure).series.setdefault(cell.protocol_and_version, [])
    if label not in labels:
        labels.append(label)
    number = labels.index(label)
    return look | {
        "marker": MARKERS[(MARKERS.index(look["marker"]) + number) % len(MARKERS)]
    }, number


def inches(ax: Axes) -> float:
    """The width that the panel has, with its labels."""
    spec, whole = ax.get_subplotspec(), ax.figure.bbox.width / ax.figure.dpi
    return shared(ax.figure).panel_inches or whole / (spec.get_geometry()[1] if spec else 1)


class Ticks(Formatter):
    """One notation for a whole axis, and none of Matplotlib's slow mathematical text."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        end = np.abs(self.axis.get_view_interval()).max()  # type: ignore[union-attr]
        return scientific(x, least=math.inf if end < 1e5 else 10)


def scale(axis: Axis, values: Sequence[float], logarithmic: bool = True, room: int = 4) -> None:
    """A log scale where the values allow one and span enough to need it, with plain labels.

    `room` is about how many of them fit along a narrow panel.
    """
    ax: Any = axis.axes
    finite = np.array([value for value in values if np.isfinite(value)])
    name = "x" if axis is ax.xaxis else "y"
    set_scale = getattr(ax, f"set_{name}scale")
    room = 6 if name == "y" or inches(ax) > 4.5 else room
    if logarithmic and len(finite) and finite.min() > 0 and finite.max() >= 2.5 * finite.min():
        set_scale("log")
        decades = np.log10(finite.max() / finite.min())
        steps = (1, 2, 5) if 3 * decades < room else (1, 3) if 2 * decades < room else (1,)
        axis.set_major_locator(LogLocator(subs=steps, numticks=room + 3))
        axis.set_minor_locator(NullLocator())
    elif logarithmic and len(finite) and finite.min() == 0 and finite.max() > 100:
        set_scale("symlog", linthresh=10 ** np.floor(np.log10(finite[finite > 0].min())))
        axis.get_major_locator().set_params(numticks=room)  # type: ignore[call-arg]
        axis.set_minor_locator(NullLocator())
    else:
        axis.set_major_locator(MaxNLocator(room - 1, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(Ticks())


def wrap(text: str, width_inches: float, lines: int | None = None) -> str:
    """Notation such as M = 2 stays on one line."""
    width = max(8, int(width_inches * LETTERS_PER_INCH))
    whole = text.replace(" = ", "\xa0=\xa0")
    wrapped = textwrap.fill(whole, width, break_on_hyphens=False, max_lines=lines, placeholder="…")
    return literal(wrapped.replace("\xa0", " "))


def legend_arguments(entries: Entries, width_inches: float) -> dict[str, Any]:
    """As many columns as fit."""
    handle_inches = 0.42
    labels = [wrap(label, width_inches - handle_inches) for _, label in entries]
    widest = max(len(line) for label in labels for line in label.splitlines()) / LETTERS_PER_INCH
    columns = max(1, int((width_inches + 0.1) / (widest + handle_inches)))
    return {
        "handles": [handle for handle, _ in entries],
        "labels": labels,
        "ncols": columns,
        **LEGEND,
    }


def label_axes(ax: Axes, held: str, entries: Entries, x: str = "", y: str = "") -> None:
    """Also say what was held fixed, and put the legend below, clear of the data."""
    width = inches(ax)
    ax.set(xlabel=wrap(x, width - 0.9), ylabel=wrap(y, 1.9), axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e6e6e6", linewidth=0.6)
    if held:
        ax.set_title(wrap(held, width - 0.9), loc="right", fontsize=POINTS, color=GREY)
    entries = [(handle, label) for handle, label in entries if label]
    if (legends := shared(ax.figure).legends) is not None:
        legends[ax] = entries
    elif entries:
        below = (2.6 + 1.2 * len(ax.get_xlabel().splitlines())) * matplotlib.rcParams["font.size"]
        place: dict[str, Any] = {"loc": "upper right", "bbox_to_anchor": (1, 0), "borderaxespad": 0}
        offset = ScaledTranslation(0, -below / 72, ax.figure.dpi_scale_trans)
        ax.legend(
            **legend_arguments(entries, width - 0.3), **place, bbox_transform=ax.transAxes + offset
        )


def is_marked(cell: CellGames) -> bool:
    return bool(cell.cut_short or cell.unfit)


def marked_entry(cells: Sequence[CellGames]) -> Entries:
    found = {reason: any(cell.unfit == reason for cell in cells) for reason in Unfit}
    found[Unfit.CUT_SHORT] = any(cell.cut_short for cell in cells)
    hollow = Line2D([], [], color=GREY, marker="o", markerfacecolor="white", linestyle="none")
    return [(hollow, " or ".join(reason for reason, holds in found.items() if holds))]


def name_rows(ax: Axes, labels: Sequence[str]) -> None:
    """From the top down."""
    width = min(0.48 * inches(ax), 2.6)
    ax.set_yticks(range(len(labels)), [wrap(label, width, 4) for label in labels], fontsize=POINTS)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def row_labels(ax: Axes, groups: dict[str, list[CellGames]]) -> None:
    """Name a row for each cell."""
    labels = [
        (label or "all games") + (" (cut short)" if cells[0].cut_short else "")
        for label, cells in groups.items()
    ]
    name_rows(ax, labels)
    ax.yaxis.grid(False)
