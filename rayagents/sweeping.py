"""A sweep from end to end: find what is missing, play it, store it."""

import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rayagents.cell import Cell
from rayagents.errors import Failure
from rayagents.grant import granted_memory
from rayagents.plan import Ints
from rayagents.study.costs import MOST_GAME_BYTES, forecast, seconds_on
from rayagents.study.grid import span
from rayagents.study.history import record_sweep
from rayagents.study.settings import Settings, read_address
from rayagents.study.store import Store, locked, set_aside, stored_runs
from rayagents.terminal import ProgressBar, notify, print_table, say
from rayagents.wording import plural, time_in_words

LONG_SWEEP_SECONDS = 600
MOST_CELLS_LISTED = 10

Missing = list[tuple[Cell, Ints]]


def cells_of(settings: Settings) -> list[Cell]:
    embedded = _address(settings) in (None, "local")
    cells, skipped = span(settings, granted_memory() if embedded else MOST_GAME_BYTES)
    if skipped:
        notify(skipped)
    return cells


def list_work(settings: Settings, cells: Sequence[Cell]) -> None:
    """What a sweep would do. It writes nothing."""
    stored = stored_runs(settings.out, cells, settings.runs, lambda p: notify(f"{p} is damaged."))
    to_play = (settings.runs - stored.sum(axis=1)).tolist()
    names = ["protocol", "means", "rewards", "players", "arms", "horizon"]
    rows = (
        [*(str(cell.settings[name]) for name in names), f"{settings.runs - n:,}", f"{n:,}"]
        for cell, n in zip(cells, to_play, strict=True)
    )
    print_table([*names, "stored", "to play"], rows, left=3)
    say(_workload(_missing(cells, stored), settings.engine)[0])


def collect(settings: Settings, cells: Sequence[Cell]) -> Failure | None:
    """Play and store the games that the folder lacks. If some are left missing, says which."""
    folder = settings.out
    with locked(folder):
        stored = stored_runs(folder, cells, settings.runs, _replay_damaged)
        if found := int(stored.sum()):
            notify(f"Found {found:,} of the {stored.size:,} games in {folder}.")
        if not (missing := _missing(cells, stored)):
            return None
        workload, seconds = _workload(missing, settings.engine)
        if seconds > LONG_SWEEP_SECONDS:
            notify(workload)
        try:
            troubles = _play(settings, missing, dict(zip(cells, stored, strict=True)))
        except KeyboardInterrupt:
            notify(f"Interrupted. Finished games are in {folder}; repeat the command to resume.")
            raise
    if missing := _missing(cells, stored):
        return Failure("\n".join([*troubles, *_describe(missing)]))
    return None


def _play(settings: Settings, missing: Missing, stored: dict[Cell, NDArray[np.bool_]]) -> list[str]:
    from rayagents.runtime import scheduler
    from rayagents.runtime.connection import connected

    troubles, games_done, work_done = [], 0, 0.0
    work = sum(len(runs) * forecast(cell).seconds for cell, runs in missing)
    store = Store(settings.out)
    with (
        _sigterm_interrupts(),
        connected(_address(settings), notify),
        _sigterm_interrupts(),  # again, as Ray installs a handler of its own
        ProgressBar(sum(len(runs) for _, runs in missing), work) as bar,
        closing(scheduler.Scheduler(missing, settings.engine).run()) as events,
    ):
        record_sweep(settings)
        try:
            for event in events:
                match event:
                    case scheduler.Games(cell, rows):
                        store.add(rows)
                        stored[cell][rows["run"].to_pylist()] = True
                        games_done += len(rows)
                        work_done += len(rows) * forecast(cell).seconds
                    case scheduler.Progress(unfinished):
                        partly = sum(games * forecast(cell).seconds for cell, games in unfinished)
                        bar.show(games_done, work_done + partly)
                    case scheduler.Notice(text):
                        notify(text)
                    case scheduler.Trouble(text):
                        troubles.append(text)
                store.save_if_due()
        finally:
            store.save()
    return troubles


@contextmanager
def _sigterm_interrupts() -> Iterator[None]:
    """Slurm and Kubernetes stop a job with SIGTERM; treat it as Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before or signal.SIG_DFL)


def _address(settings: Settings) -> str | None:
    named = os.environ.get("RAY_ADDRESS")
    return read_address(named) if named and settings.address in (None, "auto") else settings.address


def _replay_damaged(path: Path) -> None:
    notify(f"{path} is damaged. It is now {set_aside(path)}, and its games count as unplayed.")


def _missing(cells: Sequence[Cell], stored: NDArray[np.bool_]) -> Missing:
    return [
        (c, np.flatnonzero(~has)) for c, has in zip(cells, stored, strict=True) if not has.all()
    ]


def _workload(missing: Missing, engine: str) -> tuple[str, float]:
    games = sum(len(runs) for _, runs in missing)
    seconds = sum(seconds_on(cell, engine, len(runs)) for cell, runs in missing)
    cost = f": roughly {time_in_words(seconds)} on one CPU" if games else ""
    return f"{plural(games, 'game')} to play{cost}.", seconds


def _describe(missing: Missing) -> Iterator[str]:
    games = sum(len(runs) for _, runs in missing)
    yield f"The rest are saved, but these are missing ({plural(games, 'game')}):"
    for cell, runs in missing[:MOST_CELLS_LISTED]:
        spans = [
            [run for _, run in span_]
            for _, span_ in groupby(enumerate(runs.tolist()), lambda pair: pair[1] - pair[0])
        ]
        listed = ", ".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans[:20])
        yield f"  {cell}: runs {listed}{', …' if len(spans) > 20 else ''}"
    if len(missing) > MOST_CELLS_LISTED:
        yield f"  and {len(missing) - MOST_CELLS_LISTED:,} more cells, which --dry-run lists"
