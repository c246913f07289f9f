"""What `rayagents sweep` and `rayagents.sweep` both do."""

import shlex
import socket
from functools import partial
from pathlib import Path

import pyarrow as pa

from rayagents.analysis.look_checks import check_look, doubts
from rayagents.analysis.naming import Look
from rayagents.catalogue.pickling import pickled
from rayagents.common.files import in_throwaway_folder
from rayagents.common.formatting import plural, size_in_words
from rayagents.common.resources import available_memory
from rayagents.common.terminal import notify, print_table, say
from rayagents.errors import BadInput
from rayagents.results.loading import GridIndex, grid_games
from rayagents.results.schema import STUDY_BYTES
from rayagents.results.survey import survey
from rayagents.settings.labels import notable, setting_value
from rayagents.settings.reading import ray_address, sweep_command
from rayagents.settings.table import KINDS, LETTERS, Settings
from rayagents.sweeps.collecting import collect
from rayagents.sweeps.forecast import row_bytes
from rayagents.sweeps.grid import Grid, make_grid
from rayagents.sweeps.missing import GamesMissing, missing_games
from rayagents.sweeps.request import request_for, workload
from rayagents.sweeps.shards import folder_to_write, left_to_others

MAX_CELLS_LISTED = 200


def run_sweep(settings: Settings, for_python: bool) -> pa.Table | None:
    """Python gets the grid's games, and the command line a printed summary of them.

    Raises `GamesMissing` only after reporting on the games that there are.
    """
    is_local = settings.engine == "local"
    grid = make_grid(settings, on_this_machine=is_local or ray_address(settings) in (None, "local"))
    _check_reading_back(settings, grid, for_python)
    look = Look.of(vars(settings))
    check_look(look)
    for protocol in () if is_local else grid.protocols:
        pickled(protocol)  # refuse one that cannot travel before anything is touched
    for doubt in doubts(look, list(map(str, grid.protocols))):
        notify(doubt)
    if grid.skipped:
        notify(grid.skipped)
    if in_throwaway_folder(Path()):
        notify(f"The results go to {settings.out} on {socket.gethostname()}.")
    if settings.dry_run:
        _list_work(settings, grid)
        return grid_games(settings.out, grid.cells, settings.runs) if for_python else None

    command = sweep_command(settings, (protocol.spec for protocol in grid.protocols))
    failure = collect(settings, grid, command, partial(_prepare_report, settings))
    if settings.shard:
        return _end_shard(settings, grid, failure, for_python)
    read = _all_columns if for_python else _columns_to_study
    games = read(settings, grid)
    if games and not (for_python and settings.no_report):
        from rayagents.output.report.command import ReportRequest, present

        report = None if settings.no_report else ReportRequest(settings.out, settings.out, command)
        present(games, grid.protocols, look, report, summary=not for_python)
    if failure:
        raise failure
    return games


def _prepare_report(settings: Settings) -> None:
    if not (settings.no_report or settings.shard):
        from rayagents.output.report.command import load_writer

        load_writer()


def _end_shard(
    settings: Settings, grid: Grid, failure: GamesMissing | None, for_python: bool
) -> pa.Table | None:
    """A share is too thin to report on."""
    if failure:
        raise failure
    merge = shlex.join(["rayagents", "merge", str(settings.out)])
    notify(f"This shard is played. When all are, run: {merge}")
    return grid_games(folder_to_write(settings), grid.cells, settings.runs) if for_python else None


def _check_reading_back(settings: Settings, grid: Grid, for_python: bool) -> None:
    """Refuse now what could be played, but not then be read back."""
    each = sum(map(row_bytes, grid.cells)) if for_python else STUDY_BYTES * len(grid.cells)
    if (needed := each * settings.runs) > (memory := available_memory()) and not settings.dry_run:
        remedy = (
            "Play it from the command line, which keeps less of each game, or"
            if for_python
            else "Please"
        )
        raise BadInput(
            f"The games of this sweep would take about {size_in_words(needed)} to read back, and "
            f"there is {size_in_words(memory)}. {remedy} split it."
        )


def _all_columns(settings: Settings, grid: Grid) -> pa.Table:
    return grid_games(settings.out, grid.cells, settings.runs)


def _columns_to_study(settings: Settings, grid: Grid) -> pa.Table | None:
    from rayagents.analysis.frames import with_phase_counts
    from rayagents.results.selection import games_to_study

    places = GridIndex(grid.cells, settings.runs).places
    return games_to_study(
        settings.out,
        lambda index: places(index) >= 0,
        with_lists=not settings.no_report,
        derive=with_phase_counts,
    )


def _list_work(settings: Settings, grid: Grid) -> None:
    cells = grid.cells
    folder, others = folder_to_write(settings), left_to_others(settings, cells)
    stored, _ = survey(folder, cells, settings.runs, lambda p: notify(f"{p} is damaged."))
    to_play = ~(stored | others)
    listed = cells[:MAX_CELLS_LISTED]
    named = {name for cell in listed for name in notable(cell.settings)}
    words = ["protocol", *(name for name in KINDS if name in named)]
    rows = (
        [
            *(setting_value(name, cell.settings[name]) for name in (*words, *LETTERS)),
            f"{has:,}",
            f"{lacks:,}",
        ]
        for cell, has, lacks in zip(listed, stored.sum(axis=1), to_play.sum(axis=1), strict=False)
    )
    print_table([*words, *LETTERS, "stored", "to play"], rows, left=len(words))
    if len(cells) > len(listed):
        say(f"and {plural(len(cells) - len(listed), 'more cell')}")
    say(workload(request_for(missing_games(cells, ~to_play), settings))[0])
