"""The look that all figures share. Colours are Okabe and Ito's, and never the only cue."""

import textwrap
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import Formatter, LogLocator, NullFormatter, NullLocator

from rayagents.analysis.study import Study
from rayagents.analysis.summary import CellGames

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PINK, YELLOW, GREY = "#56B4E9", "#CC79A7", "#F0E442", "#666666"
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY, "black", "#999999")
MARKERS = "osD^vP<X>ph*"
DASHES = ("-", "--", "-.", (0, (1, 1)))
STAGE_COLOURS = {"init": YELLOW, "explore": SKY, "comm": RED, "exploit": GREEN}
STAGE_NAMES = {
    "init": "initialisation",
    "explore": "exploration",
    "comm": "communication",
    "exploit": "exploitation",
}

Games: TypeAlias = pa.Table | Study
Entries = list[tuple[Artist, str]]


def study_of(games: Games) -> Study:
    return games if isinstance(games, Study) else Study(games)


def literal(text: str) -> str:
    """Matplotlib would read a pair of dollar signs as mathematics."""
    return text.replace("$", r"\$")


def look(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def spell(value: float, powers: bool, digits: int = 6) -> str:
    """As 2,500, or with `powers` as 2.5×10³."""
    if not powers or value == 0:
        return f"{float(f'{value:.{digits}g}'):,.12g}".replace("-", "−")
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    power = "10" + str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    mantissa = mantissa.rstrip("0").rstrip(".").replace("-", "−")
    return power if mantissa == "1" else f"{mantissa}×{power}"


class Ticks(Formatter):
    """One notation for a whole axis, and none of Matplotlib's slow mathematical text."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        ends = np.abs(self.axis.get_view_interval())  # type: ignore[union-attr]
        return spell(x, powers=not 1e-3 <= ends.max() < 1e6)


def scale(axis: Axis, values: Sequence[float], logarithmic: bool = True) -> None:
    """A log scale where the values allow one and span enough to need it, with plain labels."""
    finite = np.array([value for value in values if np.isfinite(value)])
    set_scale = getattr(axis.axes, f"set_{axis.axis_name}scale")  # type: ignore[attr-defined]
    if logarithmic and len(finite) and finite.min() > 0 and finite.max() >= 1.9 * finite.min():
        set_scale("log")
        decades = np.log10(finite.max() / finite.min())
        steps = (1, 1.5, 2, 3, 5, 7) if decades < 0.8 else (1, 2, 5) if decades < 2 else (1,)
        axis.set_major_locator(LogLocator(subs=steps, numticks=8))
        axis.set_minor_locator(NullLocator())
        axis.set_minor_formatter(NullFormatter())
    elif logarithmic and len(finite) and finite.min() == 0 and finite.max() > 100:
        set_scale("symlog", linthresh=10 ** np.floor(np.log10(finite[finite > 0].min())))
        axis.set_minor_locator(NullLocator())
    else:
        axis.get_major_locator().set_params(nbins=6)  # type: ignore[call-arg]
    axis.set_major_formatter(Ticks())


def label_axes(
    ax: Axes, held: str, entries: Entries, x: str = "", y: str = "", legend_width: int = 78
) -> None:
    """Label the axes, say what was held fixed, and put the legend below, clear of the data."""
    ax.set(xlabel=literal(x), ylabel=literal(y), axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e6e6e6", linewidth=0.6)
    if held:
        ax.set_title(literal(textwrap.fill(held, 60)), loc="left", fontsize="small", color=GREY)
    if entries := [(handle, label) for handle, label in entries if label]:
        handles, labels = zip(*entries, strict=True)
        ax.legend(
            handles,
            [literal(textwrap.fill(label, 62)) for label in labels],
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            borderaxespad=4.2,
            ncols=max(1, legend_width // (max(map(len, labels)) + 7)),
            frameon=False,
            fontsize="small",
            columnspacing=1.2,
        )


def is_marked(cell: CellGames) -> bool:
    return bool(cell.cut_short or cell.unfit)


def marked_entry(cells: Sequence[CellGames]) -> Entries:
    found = {
        "cut short": any(cell.cut_short for cell in cells),
        "M = K": any(cell.unfit == "M = K" for cell in cells),
    }
    reasons = [reason for reason, holds in found.items() if holds]
    hollow = Line2D([], [], color=GREY, marker="o", markerfacecolor="white", linestyle="none")
    return [(hollow, " or ".join(reasons))]


def row_labels(ax: Axes, groups: dict[str, list[CellGames]]) -> None:
    """Name a row for each cell, from the top down."""
    labels = [
        textwrap.fill(label or "all games", 48) + (" (cut short)" if cells[0].cut_short else "")
        for label, cells in groups.items()
    ]
    ax.set_yticks(range(len(groups)), map(literal, labels), fontsize="small")
    ax.set_ylim(len(groups) - 0.4, -0.6)
    ax.yaxis.grid(False)
    ax.tick_params(axis="y", length=0)
