"""The games still to play, costliest first, and how they are cut into batches."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from rayagents.catalogue.pickling import pickled
from rayagents.cell import Cell
from rayagents.plan import Ints
from rayagents.runtime.seating import BATCH_BYTES, Seating
from rayagents.study.costs import exchanges_every_round, forecast

BATCH_SECONDS = 2.0
SECONDS_PER_AGENT = 0.5
"""On actors a batch is longer, since each exchange calls every agent whatever the batch's size."""
SHORTEST_BATCH_SHARE = 0.25
MOST_GAMES = 2000
UNTRIED_GAMES = 32
"""In a first batch of a protocol whose cost cannot be foreseen."""


@dataclass(eq=False)
class Work:
    """The unplayed games of one cell, and what we know of their cost."""

    cell: Cell
    runs: Ints
    seconds_per_game: float
    game_bytes: int
    most_games: int
    seating: Seating | None = None
    retries: deque["Batch"] = field(default_factory=deque)
    batches_lost: int = 0

    @cached_property
    def sealed_cell(self) -> bytes:
        return pickled(self.cell)

    @property
    def waiting(self) -> int:
        return len(self.runs) + sum(len(batch.runs) for batch in self.retries)

    def drop(self) -> None:
        self.runs = self.runs[:0]
        self.retries.clear()

    def learn(self, games: int, seconds: float, game_bytes: int) -> None:
        self.seconds_per_game = max(seconds / games, 1e-5)
        self.game_bytes = max(self.game_bytes, 2 * game_bytes)  # the agents hold as much again
        self.most_games = min(MOST_GAMES, max(self.most_games, 8 * games))

    def take(self, fair_seconds: float, fair_games: int) -> "Batch":
        """The next batch. Towards the end of a sweep they shrink, so that CPUs finish together."""
        if self.retries:
            return self.retries.popleft()
        assert self.seating
        engine, shape, _ = self.seating
        seconds = max(BATCH_SECONDS, SECONDS_PER_AGENT * shape.agents)
        seconds = min(seconds, max(fair_seconds, SHORTEST_BATCH_SHARE * seconds))
        size = math.ceil(seconds / self.seconds_per_game)
        if exchanges_every_round(self.cell, engine):
            size = max(size, UNTRIED_GAMES)  # the calls cost the same for one game as for these
        size = max(1, min(size, self.most_games, fair_games, BATCH_BYTES // self.game_bytes))
        size = math.ceil(len(self.runs) / math.ceil(len(self.runs) / size))  # leave no stub
        runs, self.runs = self.runs[:size], self.runs[size:]
        return Batch(self, runs.tolist())


class Batch(NamedTuple):
    work: Work
    runs: list[int]
    failures: int = 0


def backlog(missing: Iterable[tuple[Cell, Ints]]) -> list[Work]:
    works = []
    for cell, runs in missing:
        foreseen = cell.protocol.traits.theory or cell.protocol.layout
        works.append(Work(cell, runs, *forecast(cell), MOST_GAMES if foreseen else UNTRIED_GAMES))
    return sorted(works, key=lambda work: -work.seconds_per_game)
