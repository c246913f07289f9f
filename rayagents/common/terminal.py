"""What a user sees while and after a sweep runs. Text is never read as markup."""

import re
import sys
import time
from collections.abc import Iterable, Sequence
from types import TracebackType
from typing import Self

from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rayagents.common.formatting import time_in_words

SECONDS_BETWEEN_LOG_LINES = 10


def plain(text: str) -> str:
    """Show control characters rather than let a terminal obey them."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def notify(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def say(text: str) -> None:
    print(plain(text), flush=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: int = 0) -> None:
    """The first `left` columns hold words. A row is never folded, as that would split numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for number, heading in enumerate(headings):
        table.add_column(Text(heading), justify="left" if number < left else "right")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    Console(width=10_000, force_jupyter=False).print(table)


class ProgressBar:
    """Work is measured in forecast seconds, so that the time left allows for costly cells.

    Where stderr is not a terminal, a line is printed now and then instead.
    """

    def __init__(self, games: int, work: float):
        self._games, self._work = games, work
        self._logged = time.monotonic()
        self._first: tuple[float, float] | None = None
        console = Console(stderr=True, force_jupyter=False)
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.TextColumn("{task.description}"),
            console=console,
            transient=True,
            disable=not console.is_terminal,
            refresh_per_second=4,
        )
        self._task = self._bar.add_task("Starting workers", total=work)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def show(self, games: int, work: float) -> None:
        now = time.monotonic()
        text = f"{work / self._work:.0%} of the work done ({games:,} of {self._games:,} games)"
        # The pace is taken from the first progress on, since starting workers is not part of it.
        self._first = self._first or ((now, work) if work else None)
        if self._first and work > self._first[1] and now > self._first[0] + 1:
            pace = (now - self._first[0]) / (work - self._first[1])
            text += f", about {time_in_words(pace * (self._work - work))} left"
        self._bar.update(self._task, completed=work, description=text)
        if self._bar.disable and now > self._logged + SECONDS_BETWEEN_LOG_LINES:
            self._logged = now
            notify(text)
