"""Playing from Python. The keywords are the command line's options."""

from typing import Any

import pyarrow as pa

from rayagents.common.numbers import whole_number
from rayagents.common.resources import available_memory
from rayagents.errors import BadInput, unknown
from rayagents.results.parts import grid_games
from rayagents.results.schema import rows
from rayagents.settings.table import BY_LETTER, READERS, read_settings
from rayagents.sweeps.command import run_sweep
from rayagents.sweeps.grid import only_cell

SWEEP_ONLY = ("runs", "engine", "address", "out", "dry_run", "no_report")


def play(protocol: Any = None, *, run: int = 0, **options: Any) -> dict[str, Any]:
    """Play one game in this process, with no Ray, and return its row.

    >>> play("sic-mmab", players=4, arms=9)["status"]
    'committed'
    """
    if misplaced := [name for name in SWEEP_ONLY if name in options]:
        raise BadInput(f"{misplaced[0]} is an option of sweep; play takes the game's, and run.")
    for name in options.keys() - {*READERS, *BY_LETTER, "config"}:
        error = unknown("option", name, {*READERS, "run"} - {*SWEEP_ONLY})
        raise BadInput(f"{error} A protocol's own options go in its spec, as in 'etc:m=10'.")
    cell = only_cell(read_settings({"protocol": protocol, **options}), available_memory())
    runs = [whole_number(run, "run", least=0)]
    from rayagents.engine.match import finish, play_here

    return rows(cell, runs, finish(play_here(cell, runs)).outcomes, "local", None).to_pylist()[0]


def sweep(protocol: Any = None, **options: Any) -> pa.Table:
    """Play whatever the folder `out` lacks of a grid, write its report, and return its games.

    If some cannot be played, the rest are saved and `Failure` is raised.
    """
    settings = read_settings({"protocol": protocol, **options})
    return grid_games(settings.out, run_sweep(settings, summary=False), settings.runs)
