"""Laying a figure's panels out for a page, and for a column, at the size at which it is printed."""

import io
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from rayagents import figures
from rayagents.analysis.study import Study
from rayagents.figures import style
from rayagents.output.report.contents import FigureSpec

COLUMN_WIDTH, PAGE_WIDTH, MAX_HEIGHT = 3.25, 6.75, 7.0
PLOT_HEIGHT, LINE_HEIGHT, MARGIN = 1.9, 0.135, 0.04
"""In inches, as are all lengths here."""
MAX_PANELS = 2
DOTS_PER_INCH = 200


class Panel(NamedTuple):
    ax: Axes
    height: float
    """Of its plot. The rest is the room that its labels take on each side."""
    left: float
    right: float
    above: float
    below: float


def draw(spec: FigureSpec, study: Study) -> Figure | None:
    """The first panels that have something to show, not yet in their places."""
    figure = Figure((COLUMN_WIDTH, 3), dpi=DOTS_PER_INCH)
    FigureCanvasAgg(figure)
    shared = style.shared(figure)
    shared.legends, shared.panel_inches = {}, COLUMN_WIDTH
    for panel in spec.panels:
        if len(figure.axes) < MAX_PANELS:
            ax = figure.add_axes((0.25, 0.2, 0.7, PLOT_HEIGHT / 3))
            try:
                panel(ax, study)
            except figures.NothingToDraw:
                ax.remove()
    return figure if figure.axes else None


def forms(figure: Figure) -> Iterator[str]:
    """Lay the figure out in each of its forms in turn, and yield the ending of that form's name."""
    panels = list(map(_measure, figure.axes))
    _arrange(figure, [panels], PAGE_WIDTH if len(panels) > 1 else 1.5 * COLUMN_WIDTH)
    yield ""
    if _arrange(figure, [[panel] for panel in panels], COLUMN_WIDTH):
        yield "-column"
        return
    for number, panel in enumerate(panels, 1):
        _arrange(figure, [[panel]], COLUMN_WIDTH)
        yield "-column" if number == 1 else f"-column-{number}"


def render(spec: FigureSpec, study: Study) -> dict[str, bytes]:
    """By name: a PNG, and a PDF of each form."""
    files = {}
    if figure := draw(spec, study):
        for ending in forms(figure):
            if not ending:
                files[f"{spec.name}.png"] = _saved(figure, "png", pil_kwargs={"compress_level": 3})
            files[f"{spec.name}{ending}.pdf"] = _saved(
                figure, "pdf", metadata={"CreationDate": None}
            )
    return files


def _saved(figure: Figure, kind: str, **options: Any) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format=kind, **options)
    return buffer.getvalue()


def _measure(ax: Axes) -> Panel:
    height = PLOT_HEIGHT
    if not ax.get_ylabel():  # it has a named row for each cell
        lines = [len(label.get_text().splitlines()) for label in ax.get_yticklabels()]
        height = max(0.6, len(lines) * (0.07 + LINE_HEIGHT * max(lines)))
    plot, whole = ax.get_window_extent(), ax.get_tightbbox()
    assert whole
    sides = plot.x0 - whole.x0, whole.x1 - plot.x1, whole.y1 - plot.y1, plot.y0 - whole.y0
    left, right, above, below = (side / DOTS_PER_INCH + MARGIN for side in sides)
    # The last label of an axis, and a colour bar, move outwards as the plot grows.
    return Panel(ax, height, left, max(right + 0.05, 0.22), max(above, 0.08), below)


def _arrange(figure: Figure, rows: Sequence[Sequence[Panel]], width: float) -> bool:
    """With one legend, below. Returns whether it fits a page without being squeezed."""
    shown = [panel.ax for row in rows for panel in row]
    for ax in figure.axes:
        ax.set_visible(ax in shown)
    legend_height = _add_legend(figure, shown, width)
    plots = [max(panel.height for panel in row) for row in rows]
    labels = [max(p.above for p in row) + max(p.below for p in row) for row in rows]
    squeeze = min(1, max(0.1, MAX_HEIGHT - legend_height - sum(labels)) / sum(plots))
    top = height = min(MAX_HEIGHT, legend_height + sum(labels) + sum(plots))
    figure.set_size_inches(width, height)
    for row, plot, label in zip(rows, plots, labels, strict=True):
        bottom, each = top - max(panel.above for panel in row) - plot * squeeze, width / len(row)
        for number, (ax, _, left, right, *_) in enumerate(row):
            if len(row) == 1:  # those above each other line up
                left = max(other[0].left for other in rows)
            box = (number * each + left) / width, bottom / height, (each - left - right) / width
            ax.set_position((*box, plot * squeeze / height))
        top -= plot * squeeze + label
    return squeeze == 1


def _add_legend(figure: Figure, axes: Sequence[Axes], width: float) -> float:
    """Returns its height."""
    figure.legends.clear()
    legends = style.shared(figure).legends or {}
    handles = {label: handle for ax in axes for handle, label in legends.get(ax, ())}
    if not handles:
        return 0
    entries = [(handle, label) for label, handle in handles.items()]
    arguments = style.legend_arguments(entries, width - 2 * MARGIN)
    while True:
        legend = figure.legend(**arguments, loc="lower center", borderaxespad=0.1)
        box = legend.get_window_extent()
        if arguments["ncols"] == 1 or box.width / DOTS_PER_INCH <= width:
            return box.height / DOTS_PER_INCH + MARGIN
        legend.remove()
        arguments["ncols"] -= 1
