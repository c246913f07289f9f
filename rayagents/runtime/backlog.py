"""The games still to play: in what order, in what batches, and what to do when a batch fails."""

import math
import time
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rayagents.catalogue.pickling import pickled
from rayagents.engine.cell import Cell
from rayagents.plan import Ints
from rayagents.runtime.events import Event, Games, Notice, Trouble
from rayagents.runtime.hosts import Finished
from rayagents.runtime.placement import BATCH_BYTES, CannotSeat, Node, Seating, Shape, seat
from rayagents.sweeps.forecast import exchanges_every_round, forecast

BATCH_SECONDS = 3.0
SECONDS_PER_AGENT = 0.5
"""On actors a batch is longer, since each exchange calls every agent whatever the batch's size."""
MIN_BATCH_SHARE = 0.2
MAX_GAMES = 2000
UNTRIED_GAMES = 32
"""In a first batch of a protocol whose cost cannot be foreseen."""

PIECES_AFTER_FAILURE = (1, 4, 8)
"""A batch is played again whole, then in ever smaller pieces, in case one game or its size is
at fault. A piece that fails after that is given up."""
MAX_PIECES_LOST = 3
"""Of one cell, before the rest of it is given up too."""
SECONDS_TO_AWAIT_NODES = 300
"""For work that had room until the cluster shrank."""


@dataclass(eq=False)
class Work:
    """The unplayed games of one cell, and what we know of their cost."""

    cell: Cell
    runs: Ints
    seconds_per_game: float
    game_bytes: int
    max_games: int
    seating: Seating | None = None
    stranded_since: float | None = None
    retries: deque["Batch"] = field(default_factory=deque)
    pieces_lost: int = 0
    abandoned: bool = False

    @cached_property
    def sealed_cell(self) -> bytes:
        return pickled(self.cell)

    @property
    def waiting(self) -> int:
        retried = sum(len(batch.runs) for batch in self.retries)
        return 0 if self.abandoned else len(self.runs) + retried

    def take(self, fair_seconds: float, fair_games: int) -> "Batch":
        """The next batch. Towards the end of a sweep they shrink, so that CPUs finish together."""
        if self.retries:
            return self.retries.popleft()
        assert self.seating
        engine, shape, _ = self.seating
        seconds = max(BATCH_SECONDS, SECONDS_PER_AGENT * shape.agents)
        seconds = min(seconds, max(fair_seconds, MIN_BATCH_SHARE * seconds))
        size = math.ceil(seconds / self.seconds_per_game)
        if exchanges_every_round(self.cell, engine):
            size = max(size, UNTRIED_GAMES)  # the calls cost the same for one game as for these
        size = max(1, min(size, self.max_games, fair_games, BATCH_BYTES // self.game_bytes))
        size = math.ceil(len(self.runs) / math.ceil(len(self.runs) / size))  # leave no stub
        runs, self.runs = self.runs[:size], self.runs[size:]
        return Batch(self, runs.tolist())


class Batch(NamedTuple):
    work: Work
    runs: list[int]
    failures: int = 0


class Backlog:
    def __init__(self, missing: Iterable[tuple[Cell, Ints]], engine: str):
        self._engine, self._works = engine, []
        for cell, runs in missing:
            foreseen = cell.protocol.traits.theory or cell.protocol.layout
            max_games = MAX_GAMES if foreseen else UNTRIED_GAMES
            self._works.append(Work(cell, runs, *forecast(cell), max_games))
        self._works.sort(key=lambda work: -work.seconds_per_game)
        self._games = sum(work.waiting for work in self._works)
        self._nodes: Sequence[Node] = ()
        self._said: set[str] = set()
        self.queue = list(self._works)
        """The work that is waiting, costliest first."""
        self.news: list[Event] = []

    @property
    def cpus(self) -> int:
        return sum(node.cpus for node in self._nodes)

    @property
    def seconds_left(self) -> float:
        """Of the work at the head of the queue, which is enough to tell whether the end is near."""
        return sum(work.waiting * work.seconds_per_game for work in self.queue[:1000])

    def seat(self, nodes: Sequence[Node]) -> None:
        """Choose each cell's engine, if the cluster has changed or work is waiting for it to."""
        if nodes == self._nodes and not (self.queue and self.queue[-1].stranded_since):
            return
        self._nodes = nodes
        if not self.cpus:
            return self._say(Notice("The cluster has no CPUs; waiting for a node to join."))
        for work in self._works:
            try:
                work.seating = seat(work.cell, self._engine, self._games, work.game_bytes, nodes)
            except CannotSeat as error:
                self._strand(work, str(error))
                continue
            work.stranded_since = None
            if work.seating.reason:
                self._say(
                    Notice(f"Using the packed engine, without actors, {work.seating.reason}.")
                )
        self._requeue()

    def _strand(self, work: Work, shortfall: str) -> None:
        work.stranded_since = work.stranded_since or time.monotonic()
        if not work.waiting:
            return
        if work.seating and time.monotonic() < work.stranded_since + SECONDS_TO_AWAIT_NODES:
            self._say(Notice(f"Waiting for nodes to come back: {shortfall}."))
        else:
            self._say(Trouble(f"Cannot play {work.cell}: {shortfall}."))
            work.abandoned = True

    def take(self, room: Shape) -> Batch | None:
        """The costliest batch that fits."""
        for work in self.queue:
            if work.seating and room.holds(work.seating.shape):
                cpus = max(1, self.cpus)
                batch = work.take(self.seconds_left / (2 * cpus), math.ceil(self._games / cpus))
                if not work.waiting:
                    self.queue.remove(work)
                return batch
        return None

    def finish(self, batch: Batch, finished: Finished) -> None:
        work, games = batch.work, len(batch.runs)
        work.seconds_per_game = max(finished.seconds / games, 1e-5)
        work.game_bytes = max(work.game_bytes, 2 * finished.game_bytes)  # agents hold as much again
        work.max_games = min(MAX_GAMES, max(work.max_games, 8 * games))
        self.news.append(Games(work.cell, finished.rows))

    def drop_protocol(self, batch: Batch, fault: str) -> None:
        """A protocol at fault would be so again: say it once, and drop all its games."""
        if not batch.work.abandoned:
            self._say(Trouble(fault))
        for work in self._works:
            work.abandoned |= work.cell.protocol is batch.work.cell.protocol
        self._requeue()

    def retry(self, batch: Batch, cause: str) -> None:
        work, runs, failures = batch
        if work.abandoned:
            return
        if failures < len(PIECES_AFTER_FAILURE):
            self._say(Notice(f"Playing a batch again, after {cause}"))
            pieces = np.array_split(runs, min(len(runs), PIECES_AFTER_FAILURE[failures]))
            work.retries.extendleft(Batch(work, p.tolist(), failures + 1) for p in pieces[::-1])
        else:
            self._say(Trouble(f"Gave up on games of {work.cell} that kept failing with {cause}"))
            work.pieces_lost += 1
            work.abandoned = work.pieces_lost >= MAX_PIECES_LOST
        self._requeue()

    def _requeue(self) -> None:
        waiting = (work for work in self._works if work.waiting)
        self.queue = sorted(waiting, key=lambda work: work.stranded_since is not None)

    def _say(self, event: Notice | Trouble) -> None:
        if event.text not in self._said:
            self._said.add(event.text)
            self.news.append(event)
