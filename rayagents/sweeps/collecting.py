"""Playing the games that a folder lacks, and storing them as they come."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rayagents.common import sources
from rayagents.common.signals import uninterrupted
from rayagents.common.terminal import notify
from rayagents.results.history import last_swept, record_sweep
from rayagents.results.locking import locked
from rayagents.results.rows import from_block
from rayagents.results.store import Store, migrate, set_aside
from rayagents.results.survey import survey
from rayagents.runtime.events import Event, Games, Heartbeat, Notice, Trouble
from rayagents.runtime.jobs import Job
from rayagents.runtime.launch import play_on_ray
from rayagents.settings.table import Settings
from rayagents.sweeps.grid import Grid
from rayagents.sweeps.local import play_locally
from rayagents.sweeps.missing import GamesMissing, missing_games
from rayagents.sweeps.progress import Estimator, ProgressBar
from rayagents.sweeps.request import request_for, workload
from rayagents.sweeps.shards import folder_to_write, left_to_others

LONG_SWEEP_SECONDS = 600


def collect(
    settings: Settings, grid: Grid, command: str, meanwhile: Callable[[], None] = lambda: None
) -> GamesMissing | None:
    """Returns, rather than raises, a failure that leaves other games to report on.

    `meanwhile` is called once, while the workers start.
    """
    folder, cells = folder_to_write(settings), grid.cells
    with locked(folder):
        stored, outdated = survey(folder, cells, settings.runs, _set_aside_damaged)
        others = left_to_others(settings, cells)
        if found := int((stored & ~others).sum()):
            notify(f"Found {found:,} of the {(~others).sum():,} games in {folder}.")
        stored |= others
        if stored.all():
            last = last_swept(folder, list(map(str, grid.protocols)))
            if any(last.get(str(p), p.version) != p.version for p in grid.protocols):
                record_sweep(folder, command, grid.protocols)  # an edit has been undone
            return None
        sources.require_unchanged(*sources.WORKER_CODE)
        request = request_for(missing := missing_games(cells, stored), settings)
        sentence, seconds = workload(request)
        if seconds > LONG_SWEEP_SECONDS:
            notify(sentence)
        try:
            migrate(outdated)
            record_sweep(folder, command, grid.protocols)
            events = play_locally(missing) if settings.engine == "local" else play_on_ray(request)
            unfinished = [runs for runs in stored if not runs.all()]
            troubles = _play(events, request.jobs, Store(folder), unfinished, meanwhile)
        except KeyboardInterrupt:
            notify(f"Interrupted. Finished games are in {folder}; repeat the command to resume.")
            raise
    missing = missing_games(cells, stored)
    return GamesMissing(troubles, missing) if missing else None


def _play(
    events: Generator[Event],
    jobs: list[Job],
    store: Store,
    stored: list[NDArray[np.bool_]],
    meanwhile: Callable[[], None],
) -> list[str]:
    """`stored` says, by job and run, which games there are. Returns why some are still missing."""
    troubles, estimator = [], Estimator(jobs)
    with ProgressBar() as bar, closing(events):
        try:
            for number, event in enumerate(events):
                match event:
                    case Games(job, block, seconds):
                        store.add(rows := from_block(block))
                        stored[job][rows["run"].to_numpy()] = True
                        estimator.finish(jobs[job], len(rows), seconds)
                    case Heartbeat(running):
                        bar.show(*estimator.describe(running, time.monotonic()))
                    case Notice(text):
                        notify(text)
                    case Trouble(text):
                        notify(text)
                        troubles.append(text)
                store.save_if_due()
                if number == 0:
                    with uninterrupted():  # a library that is half imported stays broken
                        meanwhile()
        finally:
            with uninterrupted():
                store.save()
    return troubles


def _set_aside_damaged(path: Path) -> None:
    notify(f"{path} is damaged. It is now {set_aside(path)}, and its games count as unplayed.")
