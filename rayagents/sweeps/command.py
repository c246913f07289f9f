"""What `rayagents sweep` and `rayagents.sweep` both do."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayagents.catalogue.pickling import check_it_travels
from rayagents.common.formatting import setting_value
from rayagents.common.resources import available_memory
from rayagents.common.terminal import notify, print_table, say
from rayagents.engine.cell import Cell
from rayagents.results.parts import grid_places
from rayagents.results.store import stored_runs
from rayagents.settings.table import Settings
from rayagents.sweeps.collecting import collect
from rayagents.sweeps.forecast import MAX_GAME_BYTES
from rayagents.sweeps.grid import span
from rayagents.sweeps.missing import missing_games, workload


def run_sweep(settings: Settings, summary: bool) -> list[Cell]:
    """Returns the grid. Raises `GamesMissing` only after reporting on the games that there are."""
    embedded = settings.ray_address in (None, "local")
    cells, skipped = span(settings, available_memory() if embedded else MAX_GAME_BYTES)
    for protocol in settings.protocol:
        check_it_travels(protocol)
    if skipped:
        notify(skipped)
    if settings.dry_run:
        _list_work(settings, cells)
        return cells

    failure = collect(settings, cells)
    if summary or not settings.no_report:
        from rayagents.output.report.command import Request, present
        from rayagents.results.selection import games_to_study

        def in_grid(index: pa.Table) -> NDArray[np.bool_]:
            return grid_places(index, cells, settings.runs) >= 0

        if games := games_to_study(settings.out, in_grid, with_lists=not settings.no_report):
            report = Request(settings.out, settings.out, settings.command())
            present(games, settings.protocol, summary, None if settings.no_report else report)
    if failure:
        raise failure
    return cells


def _list_work(settings: Settings, cells: Sequence[Cell]) -> None:
    stored = stored_runs(settings.out, cells, settings.runs, lambda p: notify(f"{p} is damaged."))
    names = ["protocol", "means", "rewards", "players", "arms", "horizon"]
    rows = (
        [
            *(setting_value(n, cell.settings[n]) for n in names),
            f"{has:,}",
            f"{settings.runs - has:,}",
        ]
        for cell, has in zip(cells, stored.sum(axis=1).tolist(), strict=True)
    )
    print_table([*names, "stored", "to play"], rows, left=3)
    say(workload(missing_games(cells, stored), settings.engine)[0])
