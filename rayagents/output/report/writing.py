"""Writing the report: report.html, figures/, summary.csv and fits.csv."""

import base64
import csv
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.style

from rayagents import __version__
from rayagents.analysis.fits import FIT_COLUMNS, fit_rows
from rayagents.analysis.study import Study
from rayagents.analysis.summary import summary_rows
from rayagents.common.formatting import setting_value
from rayagents.errors import Failure
from rayagents.output.report import tables
from rayagents.output.report.findings import findings
from rayagents.output.report.layout import figure_specs, lay_out, render
from rayagents.results.history import past_sweeps
from rayagents.results.schema import SETTINGS

MAX_TABLE_ROWS = 500
_STYLE = ["default", {"font.size": 10, "pdf.fonttype": 42}]  # journals refuse Type 3 fonts


def write_report(study: Study, folder: Path, out: Path, command: str) -> list[Path]:
    """On the games of `folder`, as `command` asked. Returns what was written."""
    paths = [out / name for name in ("report.html", "figures", "summary.csv", "fits.csv")]
    page, figures, summary, fits = paths
    try:
        out.mkdir(parents=True, exist_ok=True)
        rows = summary_rows(study.cells)
        _write_csv(summary, list(rows[0]), rows)
        _write_csv(fits, FIT_COLUMNS, fit_rows(study.fits))
        pictures = _write_figures(study, figures)
        page.write_text(_page(study, folder, command, pictures), encoding="utf-8", errors="replace")
    except OSError as error:
        raise Failure(
            f"Cannot write the report to {error.filename or out}: {error.strerror}."
        ) from None
    return paths


def _write_csv(path: Path, columns: Sequence[str], rows: Iterable[dict[str, Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([_inert(row[column]) for column in columns] for row in rows)


def _inert(value: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value):
        return f"'{value}"
    return "" if isinstance(value, float) and math.isnan(value) else value


def _write_figures(study: Study, folder: Path) -> list[dict[str, Any]]:
    folder.mkdir(exist_ok=True)
    # Figures of an earlier report would pass for this one's. Other files are the user's own.
    listing, pictures = folder / ".drawn", []
    for name in listing.read_text().split() if listing.exists() else ():
        (folder / Path(name).name).unlink(missing_ok=True)
    with matplotlib.style.context(_STYLE), listing.open("w") as drawn:  # type: ignore[arg-type]
        for spec in figure_specs(study):
            if figure := lay_out(spec, study):
                files = render(figure)
                for suffix, data in files.items():
                    print(f"{spec.name}.{suffix}", file=drawn)
                    (folder / f"{spec.name}.{suffix}").write_bytes(data)
                png, width = base64.b64encode(files["png"]).decode(), figure.get_figwidth()
                pictures.append({**spec._asdict(), "png": png, "width": round(96 * width)})
    return pictures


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
        fits=tables.fits_table(study),
        comparisons=tables.comparisons_table(study),
        worst=tables.worst_table(study, folder),
        max_rows=MAX_TABLE_ROWS,
        command=command,
        sweeps=past_sweeps(folder),
        settings=settings,
        version=__version__,
    )
