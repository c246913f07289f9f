"""How far a sweep has come, and how long it has to go."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Self

from rich import progress
from rich.console import Console

from rayagents.common.formatting import time_in_words
from rayagents.common.terminal import notify, plain
from rayagents.runtime.events import Running
from rayagents.runtime.jobs import Job

SECONDS_BETWEEN_LOG_LINES = 10
SECONDS_BETWEEN_REDRAWS = 0.2
MIN_STALL_SECONDS, MAX_START_SECONDS = 5, 60


class Estimator:
    """Games weigh what was forecast for them, corrected by what their protocol's have taken."""

    def __init__(self, jobs: Sequence[Job]):
        self._jobs, self._games = jobs, sum(len(job.runs) for job in jobs)
        self._games_done = 0
        self._left: dict[bytes, float] = defaultdict(float)
        self._forecast: dict[bytes, float] = defaultdict(float)
        self._taken: dict[bytes, float] = defaultdict(float)
        for job in jobs:
            self._left[job.protocol] += len(job.runs) * job.forecast.seconds
        self._first: tuple[float, float] | None = None
        self._done, self._moved_at, self._due = 0.0, time.monotonic(), 0.0

    def finish(self, job: Job, games: int, seconds: float) -> None:
        self._games_done += games
        self._left[job.protocol] -= games * job.forecast.seconds
        self._forecast[job.protocol] += games * job.forecast.seconds
        self._taken[job.protocol] += seconds

    def describe(self, running: Sequence[Running], now: float) -> tuple[float, str]:
        """The share of the work that is done, and a line about it."""
        jobs = [self._jobs[batch.job] for batch in running]
        partly = sum(
            batch.games * job.forecast.seconds * self._correction(job.protocol)
            for batch, job in zip(running, jobs, strict=True)
        )
        done = sum(self._taken.values()) + partly
        left = max(
            0, sum(seconds * self._correction(p) for p, seconds in self._left.items()) - partly
        )
        share = min(done / (done + left), 0.99) if done else 0
        text = f"{share:.0%} of the work done ({self._games_done:,} of {self._games:,} games)"

        if done != self._done:
            self._done, self._moved_at = done, now
            # The pace is taken from the first progress on, as starting workers is not part of it.
            self._first = self._first or (now, done)
            since, done_then = self._first
            timed = now > since + 1 and done > done_then
            self._due = now + left * (now - since) / (done - done_then) if timed else 0.0
        stalled = now - self._moved_at
        may_be_starting = running and not done and not running[0].round
        if may_be_starting and MIN_STALL_SECONDS < stalled < MAX_START_SECONDS:
            starting = f"{text}: starting {jobs[0].name}"
            return share, f"{starting}. The first games after installing also compile."
        if running and stalled > MIN_STALL_SECONDS and now > self._due:
            place = f" is at round {running[0].round:,}" if running[0].round else " is being played"
            return share, f"{text}, none for {time_in_words(stalled)}: {jobs[0].name}{place}"
        if self._due:
            text += f", about {time_in_words(self._due - now)} left"
        return share, text

    def _correction(self, protocol: bytes) -> float:
        forecast = self._forecast.get(protocol)
        return self._taken[protocol] / forecast if forecast else 1


class ProgressBar:
    """Where stderr is not a terminal, a line is printed now and then instead."""

    def __init__(self) -> None:
        self._logged = self._drawn = time.monotonic()
        console = Console(stderr=True, force_jupyter=False)
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            disable=not console.is_terminal,
            auto_refresh=False,  # nothing may redraw it over a debugger's prompt
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("Starting workers", total=1)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def show(self, share: float, text: str) -> None:
        self._bar.update(self._task, completed=share, description=plain(text))
        if time.monotonic() > self._drawn + SECONDS_BETWEEN_REDRAWS:
            self._drawn = time.monotonic()
            self._bar.refresh()
        if self._bar.disable and time.monotonic() > self._logged + SECONDS_BETWEEN_LOG_LINES:
            self._logged = time.monotonic()
            notify(text)
