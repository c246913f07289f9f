"""Playing from Python. The keywords are the command line's options."""

from typing import Any

import pyarrow as pa

from rayagents.common.numbers import whole_number
from rayagents.results.rows import rows
from rayagents.settings.reading import read_settings
from rayagents.settings.table import ONE_GAME
from rayagents.sweeps.command import run_sweep
from rayagents.sweeps.grid import only_cell

OWN_OPTIONS = "A protocol's own options go in its spec, as in 'etc:m=10'."


def play(protocol: Any = None, *, run: int = 0, **options: Any) -> dict[str, Any]:
    """Play one game in this process, with no Ray, and return its row.

    >>> play("sic-mmab", players=4, arms=9)["status"]
    'committed'
    """
    cell = only_cell(read_settings({"protocol": protocol, **options}, ONE_GAME, OWN_OPTIONS))
    runs = [whole_number(run, "run", least=0)]
    from rayagents.engine.match import finish, play_here

    return rows(cell, runs, finish(play_here(cell, runs)).outcomes, "local", None).to_pylist()[0]


def sweep(protocol: Any = None, **options: Any) -> pa.Table:
    """Play whatever the folder `out` lacks of a grid, write its report, and return its games.

    If some cannot be played, the rest are saved and `Failure` is raised.
    """
    settings = read_settings({"protocol": protocol, **options}, hint=OWN_OPTIONS)
    return run_sweep(settings, for_python=True)
