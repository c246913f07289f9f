"""The games still to play: in what order, in what batches, and what to do when a batch fails."""

import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rayagents.plan import Ints
from rayagents.runtime import costs
from rayagents.runtime.events import Event, Games, Notice, Trouble
from rayagents.runtime.jobs import Job, Request
from rayagents.runtime.placement import BATCH_BYTES, Node, NoRoom, Placement, Shape, place

MIN_BATCH_SHARE = 0.2
UNTRIED_GAMES = 32
"""In a first batch of a protocol whose cost cannot be foreseen."""

PIECES_AFTER_FAILURE = (1, 4, 8)
"""A batch is played again whole, then in ever smaller pieces, in case one game or its size is
at fault. A piece that fails after that is given up."""
MAX_PIECES_LOST = 3
"""Of one cell, before the rest of it is given up too."""
SECONDS_TO_AWAIT_NODES = 300
"""For a cluster with no CPUs, and for work that had room until the cluster shrank."""


@dataclass(eq=False)
class Work:
    """What is left of a job, and what we have learnt of its cost."""

    number: int
    job: Job
    runs: Ints
    seconds_per_game: float
    game_bytes: int
    max_games: int
    placement: Placement | None = None
    stranded_since: float | None = None
    retries: deque[Batch] = field(default_factory=deque)
    pieces_lost: int = 0
    abandoned: bool = False

    @property
    def waiting(self) -> int:
        retried = sum(len(batch.runs) for batch in self.retries)
        return 0 if self.abandoned else len(self.runs) + retried

    def take(self, fair_seconds: float, fair_games: int) -> Batch:
        """The next batch. Towards the end of a sweep they shrink, so that CPUs finish together."""
        if self.retries:
            return self.retries.popleft()
        assert self.placement
        engine, shape, _ = self.placement
        seconds = costs.batch_seconds(shape.agents)
        seconds = min(seconds, max(fair_seconds, MIN_BATCH_SHARE * seconds))
        size = max(math.ceil(seconds / self.seconds_per_game), costs.least_batch(self.job, engine))
        size = max(1, min(size, self.max_games, fair_games, BATCH_BYTES // self.game_bytes))
        size = math.ceil(len(self.runs) / math.ceil(len(self.runs) / size))  # leave no stub
        runs, self.runs = self.runs[:size], self.runs[size:]
        return Batch(self, runs.tolist())


def _tasks_then_largest_tables(work: Work) -> tuple[float, float]:
    """So that the first table to start can seat all the rest."""
    agents = work.placement.shape.agents if work.placement else 0
    return -(agents or math.inf), -work.seconds_per_game


class Batch(NamedTuple):
    work: Work
    runs: list[int]
    failures: int = 0


class Backlog:
    def __init__(self, request: Request, start_up: costs.StartUp):
        self._request, self._start_up = request, start_up
        self._works = []
        for number, job in enumerate(request.jobs):
            seconds, game_bytes, *_ = job.forecast
            first = costs.MAX_BATCH_GAMES if job.forecast.reliable else UNTRIED_GAMES
            self._works.append(Work(number, job, job.runs, seconds, game_bytes, first))
        self._works.sort(key=lambda work: -work.seconds_per_game)
        self._games = sum(work.waiting for work in self._works)
        self._nodes: Sequence[Node] | None = None
        self._budget: costs.ActorBudget | None = None
        self._usage = costs.Usage()
        self._reported: set[str] = set()
        self.queue = list(self._works)
        """The work that is waiting, costliest first. On `auto`, that for tables comes last."""
        self.events: list[Event] = []

    @property
    def cpus(self) -> int:
        return sum(node.cpus for node in self._nodes or ())

    @property
    def node_count(self) -> int:
        """Of those with CPUs."""
        return sum(node.cpus > 0 for node in self._nodes or ())

    @property
    def seconds_left(self) -> float:
        """Of CPU. A long queue is sampled, as this is asked for every batch."""
        step = 1 + len(self.queue) // 1000
        return step * sum(work.waiting * work.seconds_per_game for work in self.queue[::step])

    def place(self, nodes: Sequence[Node]) -> None:
        """Choose each cell's engine, if the cluster has changed or work is waiting for it to."""
        if nodes != self._nodes or (self.queue and self.queue[-1].stranded_since):
            self._nodes = nodes
            if self._request.engine == "auto" and self.cpus and not self._budget:
                self._budget = costs.ActorBudget(
                    self._request, self._start_up, self.cpus, self.node_count
                )
            self._place_all()

    def _place_all(self) -> None:
        for work in self._works:
            job, nodes = work.job, self._nodes or ()
            objection = self._budget.objection(job) if self._budget else None
            try:
                placement = place(
                    job, self._request.engine, self._games, work.game_bytes, nodes, objection
                )
            except NoRoom as error:
                self._strand(work, str(error))
                continue
            work.placement, work.stranded_since = placement, None
            if placement.reason:
                self.say(Notice(f"Using the packed engine, without actors, {placement.reason}."))
        if self._request.engine == "auto":
            self._works.sort(key=_tasks_then_largest_tables)
        self._requeue()

    def _strand(self, work: Work, shortfall: str) -> None:
        work.stranded_since = work.stranded_since or time.monotonic()
        if not work.waiting:
            return
        may_change = work.placement or not self.cpus
        if may_change and time.monotonic() < work.stranded_since + SECONDS_TO_AWAIT_NODES:
            lack = shortfall if self.cpus else "the cluster has no CPUs"
            self.say(Notice(f"Waiting for nodes, for up to {SECONDS_TO_AWAIT_NODES} s: {lack}."))
            return
        work.abandoned = True
        if self.cpus:
            self.say(Trouble(f"Cannot play {work.job.name}: {shortfall}."))
        else:
            self.say(Trouble("Gave up waiting: the cluster has no CPUs, and no node has joined."))

    def take(self, room: Shape) -> Batch | None:
        """The first batch that fits."""
        for work in self.queue:
            if work.placement and room.holds(work.placement.shape):
                cpus = max(1, self.cpus)
                batch = work.take(self.seconds_left / (2 * cpus), math.ceil(self._games / cpus))
                if not work.waiting:
                    self.queue.remove(work)
                return batch
        return None

    def count_calls(self, batch: Batch, calls: int, plans: int) -> bool:
        """Take in further calls to actors. False if `auto` can no longer afford this protocol's."""
        further = costs.Usage.counted(batch.work.job, calls, plans)
        self._usage = self._usage.plus(further)
        if not self._budget or further.excess <= 0 or self._budget.affords(self._usage):
            return True
        if self._budget.withdraw(batch.work.job.protocol):
            self._place_all()
        return False

    def put_back(self, batch: Batch) -> None:
        batch.work.runs = np.concatenate((batch.runs, batch.work.runs))
        self._requeue()

    def finish(self, batch: Batch, rows: bytes, seconds: float, game_bytes: int) -> None:
        work, games = batch.work, len(batch.runs)
        work.seconds_per_game = max(seconds / games, 1e-5)
        work.game_bytes = max(work.game_bytes, 2 * game_bytes)  # agents hold as much again
        work.max_games = min(costs.MAX_BATCH_GAMES, max(work.max_games, 8 * games))
        self.events.append(Games(work.number, rows, seconds))

    def drop_protocol(self, batch: Batch, fault: str) -> None:
        """A protocol at fault would be so again: say it once, and drop all its games."""
        if not batch.work.abandoned:
            self.say(Trouble(fault))
        for work in self._works:
            work.abandoned |= work.job.protocol == batch.work.job.protocol
        self._requeue()

    def retry(self, batch: Batch, cause: str) -> None:
        work, runs, failures = batch
        if work.abandoned:
            return
        if failures < len(PIECES_AFTER_FAILURE):
            self.say(Notice(f"Playing a batch again, after {cause}"))
            pieces = np.array_split(runs, min(len(runs), PIECES_AFTER_FAILURE[failures]))
            work.retries.extendleft(Batch(work, p.tolist(), failures + 1) for p in pieces[::-1])
        else:
            self.say(Trouble(f"Gave up on games of {work.job.name} that kept failing with {cause}"))
            work.pieces_lost += 1
            work.abandoned = work.pieces_lost >= MAX_PIECES_LOST
        self._requeue()

    def _requeue(self) -> None:
        waiting = (work for work in self._works if work.waiting)
        self.queue = sorted(waiting, key=lambda work: work.stranded_since is not None)

    def say(self, event: Notice | Trouble) -> None:
        """Once."""
        if event.text not in self._reported:
            self._reported.add(event.text)
            self.events.append(event)
