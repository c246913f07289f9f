"""Keeping a cluster full, and the results whole.

We keep asking Ray for slots while there is work, and it grants them wherever there is room, on new
nodes too. A slot plays one batch at a time, so the work in flight is bounded. A batch yields all
its rows or none, and follows from its seeds alone: whatever goes wrong, we close the slot and play
the batch again.
"""

import math
import time
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError

from rayagents.cell import Cell
from rayagents.errors import Failure, ProtocolError
from rayagents.plan import Ints
from rayagents.runtime.backlog import Batch, Work, backlog
from rayagents.runtime.connection import first_line
from rayagents.runtime.hosts import Finished
from rayagents.runtime.seating import SERVER_BYTES, CannotSeat, Node, Shape, seat
from rayagents.runtime.slot import Slot, live_nodes

MOST_FAILURES = 4
"""Of one batch, before its games are given up."""
MOST_BATCHES_LOST = 3
"""Of one cell, before the rest of it is given up too."""
SECONDS_BETWEEN_ROLL_CALLS = 1.0
SECONDS_TO_WAIT = 0.2
SECONDS_TO_START = 0.5
"""Of CPU, for each process of a table."""


class Notice(NamedTuple):
    text: str


class Trouble(NamedTuple):
    """Why some games will be missing."""

    text: str


class Progress(NamedTuple):
    unfinished: list[tuple[Cell, float]]
    """For each batch being played, how many games' worth of it is done."""


class Games(NamedTuple):
    cell: Cell
    rows: Any


Event = Notice | Trouble | Progress | Games


class Scheduler:
    def __init__(self, missing: Sequence[tuple[Cell, Ints]], engine: str):
        self._engine = engine
        self._works = backlog(missing)
        self._queue: list[Work] = []
        self._slots: list[Slot] = []
        self._nodes: dict[str, Node] | None = None
        self._cpus = 0
        self._games = sum(work.waiting for work in self._works)
        self._events: list[Event] = []
        self._said: set[str] = set()
        self._abandoned: set[Work] = set()

    def run(self) -> Generator[Event, None, None]:
        roll_call = 0.0
        try:
            while True:
                if time.monotonic() > roll_call:
                    self._call_roll()
                    roll_call = time.monotonic() + SECONDS_BETWEEN_ROLL_CALLS
                self._dispatch()  # before the caller spends time on the events
                self._reserve()
                events, self._events = self._events, []
                yield from events
                if not self._slots:
                    return
                yield Progress([(s.batch.work.cell, s.progress) for s in self._slots if s.batch])
                self._collect()
        finally:
            for slot in self._slots:
                slot.close()

    def _say(self, event: Notice | Trouble) -> None:
        if event.text not in self._said:
            self._said.add(event.text)
            self._events.append(event)

    def _call_roll(self) -> None:
        """A task on a node that is cut off hangs for minutes after Ray has given the node up."""
        nodes = live_nodes()
        for slot in list(self._slots):
            if not slot.nodes <= nodes.keys():
                self._fail(slot, "a node was lost")
        if self._nodes is None or nodes.keys() != self._nodes.keys():
            self._nodes = nodes
            self._seat_all(list(nodes.values()))

    def _seat_all(self, nodes: list[Node]) -> None:
        self._cpus = sum(node.cpus for node in nodes)
        if not self._cpus:
            self._say(Notice("The cluster has no CPUs; waiting for a node to join."))
        games = sum(work.waiting for work in self._works)
        for work in self._works if self._cpus else ():
            try:
                work.seating = seat(work.cell, self._engine, games, work.game_bytes, nodes)
            except CannotSeat as error:
                if work.waiting:
                    self._say(Trouble(f"Cannot play {work.cell}: {error}."))
                self._abandon(work)
                continue
            if work.seating.reason:
                self._say(Notice(f"Using the packed engine where {work.seating.reason}."))
        self._requeue()

    def _requeue(self) -> None:
        self._queue = [work for work in self._works if work.waiting]

    def _dispatch(self) -> None:
        granted = [slot for slot in self._slots if slot.nodes]
        starved = len(granted) < min(self._cpus, len(self._slots))
        fair_seconds = self._seconds_left() / (2 * max(1, self._cpus))
        for slot in granted:
            if slot.batch:
                continue
            seated = (work for work in self._queue if work.seating)
            work = next((work for work in seated if slot.shape.holds(_shape(work))), None)
            # Memory that a large table no longer needs may be what keeps other CPUs idle.
            if work and not (starved and slot.shape.memory > 2 * _shape(self._queue[0]).memory):
                slot.play(work.take(fair_seconds, math.ceil(self._games / max(1, self._cpus))))
                if not work.waiting:
                    self._queue.remove(work)
            else:
                self._close(slot)

    def _reserve(self) -> None:
        """Keep as many requests for slots open as the work at the head of the queue could use."""
        pending = [slot for slot in self._slots if not slot.nodes]
        kept: list[Slot] = []
        if self._queue:
            shape = _shape(self._queue[0])
            wanted = self._slots_wanted(shape, len(self._slots) - len(pending))
            kept = [slot for slot in pending if _suits(slot.shape, shape)][:wanted]
            self._slots += [Slot(shape) for _ in range(wanted - len(kept))]
        for slot in set(pending) - set(kept):
            self._close(slot)

    def _slots_wanted(self, shape: Shape, granted: int) -> int:
        # As many again as the cluster has CPUs, so that an autoscaler can double it.
        total = max(granted + 1, 2 * self._cpus)
        if len(self._nodes or ()) == 1:
            # A short sweep on one machine is over before a further table has started its actors.
            # A batch that runs long shows that the forecast of a short sweep was wrong.
            longest = max((slot.seconds_playing for slot in self._slots), default=0)
            seconds = max(self._seconds_left(), longest / 2)
            total = min(total, 1 + int(seconds / (SECONDS_TO_START * (1 + shape.agents))))
        wanted = total - granted
        if granted and not any(slot.shape.holds(shape) for slot in self._slots if slot.nodes):
            wanted = max(1, wanted)
        return max(0, min(wanted, sum(work.waiting for work in self._queue[:total])))

    def _seconds_left(self) -> float:
        """Of the work at the head of the queue, which is enough to tell whether the end is near."""
        return sum(work.waiting * work.seconds_per_game for work in self._queue[:1000])

    def _collect(self) -> None:
        awaited = {slot.awaited: slot for slot in self._slots}
        ray.wait(list(awaited), timeout=SECONDS_TO_WAIT)
        ready, _ = ray.wait(list(awaited), num_returns=len(awaited), timeout=0)
        for slot in map(awaited.__getitem__, ready):
            try:
                if slot.batch:
                    self._receive(slot, slot.batch, ray.get(next(slot.awaited)))
                else:
                    ray.get(slot.awaited)
                    slot.open()
            except (RayError, Failure, StopIteration) as error:
                self._fail(slot, first_line(error))

    def _receive(self, slot: Slot, batch: Batch, news: Any) -> None:
        if isinstance(news, Finished):
            batch.work.learn(len(batch.runs), news.seconds, news.game_bytes)
            self._events.append(Games(batch.work.cell, news.rows))
            slot.batch = None
        elif isinstance(news, ProtocolError):
            if batch.work not in self._abandoned:
                self._say(Trouble(str(news)))
            for work in self._works:
                if work.cell.protocol is batch.work.cell.protocol:
                    self._abandon(work)
            self._requeue()
            slot.batch = None
        else:
            slot.progress = news

    def _fail(self, slot: Slot, cause: str) -> None:
        self._close(slot)
        if not slot.batch or slot.batch.work in self._abandoned:
            return
        work, runs, failures = slot.batch
        if failures + 1 < MOST_FAILURES:
            self._say(Notice(f"Playing a batch again, as it failed with {cause}"))
            work.retries.append(Batch(work, runs, failures + 1))
        else:
            self._say(Trouble(f"Gave up on games of {work.cell} that kept failing with {cause}"))
            work.batches_lost += 1
            if work.batches_lost == MOST_BATCHES_LOST:
                self._abandon(work)
        self._requeue()

    def _abandon(self, work: Work) -> None:
        self._abandoned.add(work)
        work.drop()

    def _close(self, slot: Slot) -> None:
        self._slots.remove(slot)
        slot.close()


def _shape(work: Work) -> Shape:
    """Until the cluster has a CPU, nothing is seated, and we ask for the least."""
    return work.seating.shape if work.seating else Shape(SERVER_BYTES)


def _suits(reserved: Shape, needed: Shape) -> bool:
    return reserved.holds(needed) and reserved.memory <= 2 * needed.memory
