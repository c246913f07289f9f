"""The summary that a sweep prints."""

from rayagents.report import tables
from rayagents.report.findings import left_out
from rayagents.study.analysis import Study
from rayagents.terminal import print_table, say


def print_summary(study: Study) -> None:
    say(f"{tables.fixed_settings(study)}. Means with 95% intervals:\n".lstrip(". "))
    print_table(*tables.cells_table(study))
    if study.fits:
        say("\nFitted to cost ∝ M^a · K^b:\n")
        print_table(*tables.fits_table(study))
    for sentence in left_out(study):
        say(f"\n{sentence}")
