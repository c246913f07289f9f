"""Playing from Python. The keywords are the command line's options."""

import os
from pathlib import Path
from typing import Any

import pyarrow as pa

from rayagents.common.files import read_path
from rayagents.common.numbers import whole_number
from rayagents.common.signals import Interruptible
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
    with Interruptible():
        return run_sweep(settings, for_python=True)


def trace(
    *game: Any,
    run: int | None = None,
    rounds: Any = None,
    figure: Any = "trace.png",
    all: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Print one game's story, draw who pulled what in `figure`, and return its row.

    Give a protocol and the options of `play`, or a folder and a `game_id`.
    """
    from rayagents.output.trace.command import run_trace

    if len(game) == 1:
        return run_trace((), run, rounds, figure, all, {"protocol": game[0], **options})
    return run_trace(game, run, rounds, figure, all, options)


def report(
    folder: Any = None, *, out: Any = None, protocol_version: Any = None, **options: Any
) -> Path:
    """Report on the games of a folder that match the options, and return the page's path."""
    from rayagents.output.report.command import run_report

    given = {"out": out, "protocol_version": protocol_version, **options}
    words = [
        *([] if folder is None else [repr(str(folder))]),
        *(f"{name}={value!r}" for name, value in given.items() if value is not None),
    ]
    command = f"rayagents.report({', '.join(words)})"
    return run_report(folder, out, protocol_version, options, command, summary=False)


def merge(folder: Any, *others: Any) -> int:
    """Gather into `folder` the games of its shards and of the others. Returns how many are new."""
    from rayagents.results.merging import merge_folders

    return merge_folders(read_path(folder, "merge"), [read_path(o, "merge") for o in others]).added


def summary(games: Any) -> pa.Table:
    """The rows of summary.csv, one for each cell, from a table, a data frame or a folder."""
    from rayagents.analysis.study import Study
    from rayagents.analysis.summary import summary_rows
    from rayagents.results.selection import select_games

    if isinstance(games, str | os.PathLike):
        games = select_games(read_path(games, "summary"), {}, with_lists=False)
    study = Study(games)
    return pa.Table.from_pylist(summary_rows(study.cells, study.metrics))
