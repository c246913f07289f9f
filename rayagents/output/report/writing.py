"""Writing the report: report.html, figures/, tables/ and the CSV files."""

import base64
import csv
import io
import math
import re
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2

from rayagents import __version__
from rayagents.analysis.fits import FIT_COLUMNS, SLOPE_COLUMNS, fit_rows, slope_rows
from rayagents.analysis.study import Study
from rayagents.analysis.summary import summary_rows
from rayagents.common.parallel import forked_map
from rayagents.common.signals import uninterrupted
from rayagents.errors import Failure
from rayagents.output.report import tables
from rayagents.output.report.contents import figure_specs
from rayagents.output.report.findings import findings
from rayagents.output.report.font import quick_font
from rayagents.output.report.latex import latex_files
from rayagents.output.report.layout import DOTS_PER_INCH, render
from rayagents.results.history import past_sweeps
from rayagents.results.schema import SETTINGS
from rayagents.settings.labels import setting_value

MAX_TABLE_ROWS = 500
SCREEN_DOTS = 140
DRAWN = "figures/.drawn"
"""Lists our figures and tables. An earlier report's would pass for this one's; other files are the
user's."""


def write_report(study: Study, folder: Path, out: Path, command: str) -> list[Path]:
    """On the games of `folder`, as `command` asked. Returns what was written."""
    rows = summary_rows(study.cells, study.metrics)
    figures, pictures = _draw(study)
    latex = latex_files(study)
    files = {
        DRAWN: "".join(f"{name}\n" for name in [*figures, *latex]).encode(),
        **{f"figures/{name}": data for name, data in figures.items()},
        **{f"tables/{name}": text.encode() for name, text in latex.items()},
        "summary.csv": _csv(list(rows[0]), rows),
        "fits.csv": _csv(FIT_COLUMNS, fit_rows(study.fits)),
        "slopes.csv": _csv(SLOPE_COLUMNS, slope_rows(study.fits)),
        "report.html": _page(study, folder, command, pictures).encode(errors="replace"),
    }
    try:
        _publish(files, out)
    except OSError as error:
        raise Failure(f"Cannot write the report to {out}: {error.strerror}.") from None
    return [
        out / name
        for name in ("report.html", "figures", "tables", "summary.csv", "fits.csv", "slopes.csv")
    ]


def _publish(files: dict[str, bytes], out: Path) -> None:
    """All are written before any is moved into place, so stopping leaves the earlier report."""
    for folder in ("figures", "tables"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    with uninterrupted(), tempfile.TemporaryDirectory(prefix=".report-", dir=out) as scratch:
        staged = {out / name: Path(scratch, str(number)) for number, name in enumerate(files)}
        for (path, stage), data in zip(staged.items(), files.values(), strict=True):
            if path.is_dir():
                raise IsADirectoryError(0, f"{path.name} is a folder")
            stage.write_bytes(data)
        earlier = (out / DRAWN).read_text().split() if (out / DRAWN).exists() else ()
        for name in earlier:
            path = out / ("tables" if name.endswith(".tex") else "figures") / Path(name).name
            if path not in staged:
                path.unlink(missing_ok=True)
        for path, stage in staged.items():
            stage.replace(path)


def _csv(columns: Sequence[str], rows: Iterable[dict[str, Any]]) -> bytes:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row[column]) for column in columns] for row in rows)
    return text.getvalue().encode()


def _inert(value: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value):
        return f"'{value}"
    return "" if isinstance(value, float) and math.isnan(value) else value


def _draw(study: Study) -> tuple[dict[str, bytes], list[dict[str, Any]]]:
    """The figures' files by name, and what the page shows of each."""
    files: dict[str, bytes] = {}
    pictures = []
    specs = list(figure_specs(study))
    with quick_font(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the user has been told, once
        rendered = forked_map(lambda spec: render(spec, study), specs)
    for spec, drawn in zip(specs, rendered, strict=True):
        if png := drawn.get(f"{spec.name}.png"):
            files |= drawn
            inches = int.from_bytes(png[16:20]) / DOTS_PER_INCH  # where a PNG has its width
            shown = {"png": base64.b64encode(png).decode(), "width": round(SCREEN_DOTS * inches)}
            pictures.append(spec._asdict() | shown)
    return files, pictures


def _page(study: Study, folder: Path, command: str, pictures: list[dict[str, Any]]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    values = {name: dict.fromkeys(cell.settings[name] for cell in study.cells) for name in SETTINGS}
    settings = {name: [setting_value(name, value) for value in values[name]] for name in SETTINGS}
    for name in ("engine", "version"):
        settings[name] = study.games[name].unique().to_pylist()
    return templates.get_template("page.html").render(
        folder=folder.resolve().name,
        findings=findings(study),
        fixed=tables.fixed_settings(study),
        pictures=pictures,
        cells=tables.cells_table(study),
        fits=tables.laws_table(study),
        standings=tables.standings_table(study),
        band=study.look.band,
        comparisons=tables.comparisons_table(study),
        worst=tables.worst_table(study, folder),
        max_rows=MAX_TABLE_ROWS,
        command=command,
        sweeps=past_sweeps(folder),
        settings=settings,
        version=__version__,
    )
