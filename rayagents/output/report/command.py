"""Showing games: a screenful in the terminal, and the report in their folder."""

import shutil
import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from rayagents.analysis.frames import with_phase_counts
from rayagents.analysis.look_checks import check_look, doubts
from rayagents.analysis.naming import Look
from rayagents.analysis.study import Study
from rayagents.catalogue.protocol import Protocol
from rayagents.common.files import read_path
from rayagents.common.formatting import plural
from rayagents.common.matplotlib_settings import our_settings
from rayagents.common.terminal import notify, print_table, say
from rayagents.output.report import tables
from rayagents.output.report.findings import headlines
from rayagents.results.history import current_versions
from rayagents.results.parts import read_part, stored_parts
from rayagents.results.selection import select_games
from rayagents.settings.reading import default, read_options
from rayagents.settings.specs import comma_list
from rayagents.settings.table import FILTERS, LOOK

MAX_ROWS, MAX_LAWS = 16, 3


class ReportRequest(NamedTuple):
    """For a report."""

    folder: Path
    """Where the games are stored."""
    out: Path
    command: str


def run_report(
    folder: Any, out: Any, versions: Any, options: Mapping[str, Any], command: str, summary: bool
) -> Path:
    """What `rayagents report` and `rayagents.report` both do. Returns the page."""
    given = read_options(options, [*FILTERS, *LOOK])
    if folder is None:
        folder = read_options({"config": options.get("config")}, ["out"]).get("out", default("out"))
    source = read_path(folder, "DIR")
    request = ReportRequest(source, source if out is None else read_path(out, "--out"), command)
    filters = {name: value for name, value in given.items() if name in FILTERS}
    asked = [spec for spec in given.get("protocol", ()) if isinstance(spec, str)]
    look = Look.of({"legend_order": asked} | given)
    check_look(look)
    if versions is not None:
        filters["protocol_version"] = _versions(source, comma_list(versions, "--protocol-version"))
    games = select_games(source, filters, derive=with_phase_counts)
    for doubt in doubts(Look.of(given), games["protocol"].unique().to_pylist()):
        notify(doubt)
    present(games, (), look, request, summary)
    return request.out / "report.html"


def _versions(folder: Path, typed: list[str]) -> list[str]:
    """`current` becomes each protocol with its version: one that is current for some options may
    not be for others."""
    if "current" not in typed:
        return typed
    specs = (read_part(path, ["protocol"])["protocol"].unique() for path in stored_parts(folder))
    current = current_versions(folder, {spec for some in specs for spec in some.to_pylist()})
    return [*typed, *(f"{spec} {version}" for spec, version in current.items())]


def present(
    games: pa.Table,
    protocols: Sequence[Protocol],
    look: Look,
    report: ReportRequest | None,
    summary: bool,
) -> None:
    study = Study(games, protocols, look)
    twice = [spec for spec, versions in study.versions.items() if len(versions) > 1]
    if report and twice:
        study.current = current_versions(report.folder, twice)
    if summary:
        _print_summary(study)
    if report:
        write_report = load_writer()
        with our_settings():
            written = write_report(study, *report)
        if summary:
            notify("")
        notify(f"Wrote {written[0]}, and beside it {', '.join(path.name for path in written[1:])}")


def load_writer() -> Callable[[Study, Path, Path, str], list[Path]]:
    """Only when it is needed, as Matplotlib and its font are slow to load."""
    with our_settings():
        from rayagents.output.report.font import register_font
        from rayagents.output.report.writing import write_report

        register_font()
    return write_report


def _print_summary(study: Study) -> None:
    fixed = tables.fixed_settings(study)
    if len(study.cells) <= MAX_ROWS:
        say(f"{fixed}. Means with 95% intervals:\n".removeprefix(". "))
        print_table(*tables.cells_table(study))
    else:
        say(
            f"{fixed}. {plural(len(study.cells), 'cell')}, which summary.csv lists.".removeprefix(
                ". "
            )
        )
        headings, rows, left = tables.standings_table(study)
        if rows:
            say("")
            print_table(headings, rows[:MAX_ROWS], left)
    width = max(80, min(shutil.get_terminal_size((120, 0)).columns, 120))
    for sentence in headlines(study, MAX_LAWS):
        say("\n" + textwrap.fill(sentence, width, break_long_words=False, break_on_hyphens=False))
