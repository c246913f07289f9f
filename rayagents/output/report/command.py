"""Showing games: a summary in the terminal, and the report in their folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from rayagents.analysis.study import Study
from rayagents.catalogue.protocol import Protocol
from rayagents.common.terminal import notify, print_table, say
from rayagents.output.matplotlib_settings import our_settings
from rayagents.output.report import tables
from rayagents.output.report.findings import left_out


class Request(NamedTuple):
    """For a report."""

    folder: Path
    """Where the games are stored."""
    out: Path
    command: str


def present(
    games: pa.Table, protocols: Sequence[Protocol], report: Request | None, summary: bool
) -> None:
    study = Study(games, protocols)
    if summary:
        _print_summary(study)
    if report:
        with our_settings():
            from rayagents.output.report.writing import write_report  # Matplotlib is slow to load

            written = write_report(study, *report)
        if summary:
            notify("")
        notify(f"Wrote {', '.join(map(str, written))}")


def _print_summary(study: Study) -> None:
    say(f"{tables.fixed_settings(study)}. Means with 95% intervals:\n".removeprefix(". "))
    print_table(*tables.cells_table(study))
    if study.fits:
        say("\nFitted to cost ∝ M^a · K^b:\n")
        print_table(*tables.fits_table(study))
    for sentence in left_out(study):
        say(f"\n{sentence}")
