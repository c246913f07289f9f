"""Playing the games that a folder lacks, and storing them as they come."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rayagents.common.terminal import ProgressBar, notify
from rayagents.engine.cell import Cell
from rayagents.results.history import record_sweep
from rayagents.results.store import Store, locked, set_aside, stored_runs
from rayagents.runtime.events import Games, Notice, Progress, Trouble
from rayagents.settings.table import Settings
from rayagents.sweeps.forecast import forecast
from rayagents.sweeps.missing import GamesMissing, Missing, count_games, missing_games, workload

LONG_SWEEP_SECONDS = 600


def collect(settings: Settings, cells: Sequence[Cell]) -> GamesMissing | None:
    """Returns, rather than raises, a failure that leaves other games to report on."""
    folder = settings.out
    with locked(folder):
        stored = stored_runs(folder, cells, settings.runs, _replay_damaged)
        if found := int(stored.sum()):
            notify(f"Found {found:,} of the {stored.size:,} games in {folder}.")
        if not (missing := missing_games(cells, stored)):
            return None
        sentence, seconds = workload(missing, settings.engine)
        if seconds > LONG_SWEEP_SECONDS:
            notify(sentence)
        try:
            troubles = _play(settings, missing, dict(zip(cells, stored, strict=True)))
        except KeyboardInterrupt:
            notify(f"Interrupted. Finished games are in {folder}; repeat the command to resume.")
            raise
    missing = missing_games(cells, stored)
    return GamesMissing(troubles, missing) if missing else None


def _play(settings: Settings, missing: Missing, stored: dict[Cell, NDArray[np.bool_]]) -> list[str]:
    from rayagents.runtime.connection import connected
    from rayagents.runtime.scheduler import Scheduler

    troubles, games_done, work_done = [], 0, 0.0
    work = sum(len(runs) * forecast(cell).seconds for cell, runs in missing)
    store = Store(settings.out)
    with (
        _sigterm_interrupts(),
        connected(settings.ray_address, notify),
        _sigterm_interrupts(),  # again, as Ray installs a handler of its own
        ProgressBar(count_games(missing), work) as bar,
        closing(Scheduler(missing, settings.engine).run()) as events,
    ):
        record_sweep(settings)
        try:
            for event in events:
                match event:
                    case Games(cell, rows):
                        store.add(rows)
                        stored[cell][rows["run"].to_numpy()] = True
                        games_done += len(rows)
                        work_done += len(rows) * forecast(cell).seconds
                    case Progress(unfinished):
                        partly = sum(games * forecast(cell).seconds for cell, games in unfinished)
                        bar.show(games_done, work_done + partly)
                    case Notice(text):
                        notify(text)
                    case Trouble(text):
                        notify(text)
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


def _replay_damaged(path: Path) -> None:
    notify(f"{path} is damaged. It is now {set_aside(path)}, and its games count as unplayed.")
