"""Keeping a cluster full.

We keep asking Ray for slots while there is work, and it grants them wherever there is room, on new
nodes too. A slot plays one batch at a time, so the work in flight is bounded. A batch yields all
its rows or none, and follows from its seeds alone: whatever goes wrong, we close the slot and play
the batch again.
"""

import time
from collections.abc import Generator
from typing import Any

import ray
from ray.exceptions import RayError

from rayagents.engine.playing import Progress
from rayagents.errors import Failure, ProtocolError
from rayagents.runtime.backlog import Backlog, Batch
from rayagents.runtime.connection import first_line
from rayagents.runtime.costs import StartUp, tables_repaid
from rayagents.runtime.events import Event, Heartbeat, Notice, Running
from rayagents.runtime.hosts import Finished
from rayagents.runtime.jobs import Request
from rayagents.runtime.placement import SERVER_BYTES, Shape
from rayagents.runtime.slot import Slot, live_nodes

SECONDS_BETWEEN_NODE_CHECKS = 1.0
SECONDS_TO_WAIT = 0.2
SECONDS_OF_SILENCE = 20
"""From a batch, before the user is told which it is; or from a cluster that grants nothing."""
MAX_FAILED_RESERVATIONS = 10
"""In a row."""


class Scheduler:
    def __init__(self, request: Request, start_up: StartUp):
        self._backlog, self._start_up = Backlog(request, start_up), start_up
        self._slots: list[Slot] = []
        self._failed_reservations = 0

    def run(self) -> Generator[Event]:
        next_check = 0.0
        try:
            while True:
                if time.monotonic() > next_check:
                    self._refresh_nodes()
                    next_check = time.monotonic() + SECONDS_BETWEEN_NODE_CHECKS
                self._dispatch()  # before the caller spends time on the events
                self._reserve()
                events, self._backlog.events = self._backlog.events, []
                yield from events
                if not self._slots:
                    return
                yield self._heartbeat()
                self._collect()
        finally:
            for slot in self._slots:
                slot.close()

    def _refresh_nodes(self) -> None:
        """A task on a node that is cut off hangs for minutes after Ray has given the node up."""
        nodes = live_nodes()
        for slot in list(self._slots):
            if not slot.nodes <= nodes.keys():
                self._fail(slot, "the loss of a node.")
        self._backlog.place(sorted(nodes.values()))

    def _heartbeat(self) -> Heartbeat:
        running = []
        for slot in self._slots:
            if slot.batch:
                work = slot.batch.work
                running.append(Running(work.number, slot.progress.games, slot.progress.round))
                if time.monotonic() > slot.heard_at + SECONDS_OF_SILENCE:
                    silence = f"No word for {SECONDS_OF_SILENCE} s from the games of"
                    self._backlog.say(Notice(f"{silence} {work.job.name}."))
        asked_at = max(slot.heard_at for slot in self._slots)
        if not running and time.monotonic() > asked_at + SECONDS_OF_SILENCE and self._backlog.cpus:
            self._backlog.say(Notice("Waiting for CPUs and memory that other jobs hold."))
        return Heartbeat(running)

    def _next_shape(self) -> Shape | None:
        """What the head of the queue needs. Until the cluster has a CPU, we ask for the least."""
        if not self._backlog.queue:
            return None
        placement = self._backlog.queue[0].placement
        return placement.shape if placement else Shape(SERVER_BYTES)

    def _dispatch(self) -> None:
        granted = [slot for slot in self._slots if slot.nodes]
        starved = len(granted) < min(self._backlog.cpus, len(self._slots))
        for slot in granted:
            if slot.batch:
                continue
            # Memory that a large table no longer needs may be what keeps other CPUs idle.
            shape = self._next_shape()
            hoards = starved and shape and slot.shape.memory > 2 * shape.memory
            if not hoards and (batch := self._backlog.take(slot.shape)):
                slot.play(batch)
            else:
                self._close(slot)

    def _reserve(self) -> None:
        """Keep as many requests for slots open as the work at the head of the queue could use."""
        pending = [slot for slot in self._slots if not slot.nodes]
        kept: list[Slot] = []
        if shape := self._next_shape():
            wanted = self._slots_wanted(shape)
            roomy = (slot for slot in pending if slot.shape.holds(shape))
            kept = [slot for slot in roomy if slot.shape.memory <= 2 * shape.memory][:wanted]
            self._slots += [Slot(shape) for _ in range(wanted - len(kept))]
        for slot in set(pending) - set(kept):
            self._close(slot)

    def _slots_wanted(self, shape: Shape) -> int:
        granted = [slot for slot in self._slots if slot.nodes]
        # As many again as the cluster has CPUs, so that an autoscaler can double it.
        total = max(len(granted) + 1, 2 * self._backlog.cpus)
        # A short sweep is over before a further table has started its actors. A batch that runs
        # long shows that the sweep is not as short as we foresaw.
        longest = max((slot.seconds_playing for slot in granted), default=0)
        seconds = max(self._backlog.seconds_left, longest / 2)
        start = self._start_up.process * (1 + shape.agents)
        total = min(total, tables_repaid(seconds, start, self._backlog.node_count))
        least = 0 if any(slot.shape.holds(shape) for slot in granted) else 1
        games = sum(work.waiting for work in self._backlog.queue[:total])
        return max(least, min(total - len(granted), games))

    def _collect(self) -> None:
        awaited = {slot.awaited: slot for slot in self._slots}
        ray.wait(list(awaited), timeout=SECONDS_TO_WAIT)
        ready, _ = ray.wait(list(awaited), num_returns=len(awaited), timeout=0)
        for slot in map(awaited.__getitem__, ready):
            if slot not in self._slots:  # closed with another of its protocol
                continue
            try:
                if slot.batch:
                    self._receive(slot, slot.batch, ray.get(next(slot.awaited)))
                else:
                    ray.get(slot.awaited)
                    slot.open()
                    self._failed_reservations = 0
            except (RayError, StopIteration) as error:
                self._failed_reservations += not slot.batch
                if self._failed_reservations == MAX_FAILED_RESERVATIONS:
                    raise Failure(f"The cluster starts no worker: {first_line(error)}") from None
                self._fail(slot, first_line(error))

    def _receive(self, slot: Slot, batch: Batch, message: Any) -> None:
        slot.note_word()
        if isinstance(message, Finished):
            self._take_progress(slot, batch, message.progress)
            self._backlog.finish(batch, message.rows, message.seconds, message.game_bytes)
            slot.batch = None
        elif isinstance(message, ProtocolError):
            self._backlog.drop_protocol(batch, str(message))
            for other in list(self._slots):
                if other.batch and other.batch.work.job.protocol == batch.work.job.protocol:
                    self._close(other)
        elif isinstance(message, Failure):
            raise message
        elif not self._take_progress(slot, batch, message):
            self._close(slot)
            self._backlog.put_back(batch)

    def _take_progress(self, slot: Slot, batch: Batch, progress: Progress) -> bool:
        """False if the batch had better start again without actors."""
        before, slot.progress = slot.progress, progress
        calls, plans = progress.calls - before.calls, progress.plans - before.plans
        return not slot.on_actors or self._backlog.count_calls(batch, calls, plans)

    def _fail(self, slot: Slot, cause: str) -> None:
        self._close(slot)
        if slot.batch:
            self._backlog.retry(slot.batch, cause)

    def _close(self, slot: Slot) -> None:
        self._slots.remove(slot)
        slot.close()
