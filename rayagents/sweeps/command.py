"""What `rayagents sweep` and `rayagents.sweep` both do."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayagents.catalogue.pickling import pickled
from rayagents.common.signals import interruptible
from rayagents.common.terminal import notify, print_table, say
from rayagents.results.parts import grid_games, grid_places
from rayagents.results.store import survey
from rayagents.settings.labels import notable, setting_value
from rayagents.settings.reading import ray_address, sweep_command
from rayagents.settings.table import KINDS, LETTERS, Settings
from rayagents.sweeps.collecting import collect
from rayagents.sweeps.grid import Grid, make_grid
from rayagents.sweeps.missing import missing_games, request_for, workload


@interruptible()
def run_sweep(settings: Settings, for_python: bool) -> pa.Table | None:
    """Python gets the grid's games, and the command line a printed summary of them.

    Raises `GamesMissing` only after reporting on the games that there are.
    """
    grid = make_grid(settings, on_this_machine=ray_address(settings) in (None, "local"))
    for protocol in grid.protocols:
        pickled(protocol)  # refuse one that cannot travel before anything is touched
    if grid.skipped:
        notify(grid.skipped)
    if settings.dry_run:
        _list_work(settings, grid)
        return grid_games(settings.out, grid.cells, settings.runs) if for_python else None

    command = sweep_command(settings, (protocol.spec for protocol in grid.protocols))
    failure = collect(settings, grid, command)
    read = _all_columns if for_python else _columns_to_study
    games = read(settings, grid)
    if games and not (for_python and settings.no_report):
        from rayagents.output.report.command import Request, present

        report = None if settings.no_report else Request(settings.out, settings.out, command)
        present(games, grid.protocols, report, summary=not for_python)
    if failure:
        raise failure
    return games


def _all_columns(settings: Settings, grid: Grid) -> pa.Table:
    return grid_games(settings.out, grid.cells, settings.runs)


def _columns_to_study(settings: Settings, grid: Grid) -> pa.Table | None:
    from rayagents.results.selection import games_to_study

    def in_grid(index: pa.Table) -> NDArray[np.bool_]:
        return grid_places(index, grid.cells, settings.runs) >= 0

    return games_to_study(settings.out, in_grid, with_lists=not settings.no_report)


def _list_work(settings: Settings, grid: Grid) -> None:
    cells = grid.cells
    stored, _ = survey(settings.out, cells, settings.runs, lambda p: notify(f"{p} is damaged."))
    named = {name for cell in cells for name in notable(cell.settings)}
    words = ["protocol", *(name for name in KINDS if name in named)]
    rows = (
        [
            *(setting_value(name, cell.settings[name]) for name in (*words, *LETTERS)),
            f"{has:,}",
            f"{settings.runs - has:,}",
        ]
        for cell, has in zip(cells, stored.sum(axis=1).tolist(), strict=True)
    )
    print_table([*words, *LETTERS, "stored", "to play"], rows, left=len(words))
    say(workload(request_for(missing_games(cells, stored), settings))[0])
