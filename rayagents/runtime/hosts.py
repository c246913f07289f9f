"""The two ways to host a batch: an arm-server actor with agent actors, or one task.

Both stream their `Progress`, and last of all a `Finished` or a `Failure`.
What they need to play is imported when they first do, so that the driver never loads Numba.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import ray

from rayagents.engine.cell import Cell
from rayagents.engine.playing import Playing, Progress, Replies
from rayagents.errors import Failure
from rayagents.runtime.agent_actor import load_protocol
from rayagents.settings.table import Instance

SECONDS_BETWEEN_REPORTS = 1.0
SECONDS_TO_BE_ENDED = 10


class BatchRequest(NamedTuple):
    protocol: bytes
    instance: Instance
    runs: Sequence[int]
    engine: str
    source_digest: str


class Finished(NamedTuple):
    rows: bytes
    seconds: float
    game_bytes: int
    progress: Progress


class ActorAgents:
    def __init__(self, actors: list[Any]):
        self._actors, self.calls = actors, 0

    def answer(self, feedback: dict[int, Replies]) -> dict[int, list[Any]]:
        """One call to an actor serves all of its games."""
        by_agent: dict[int, dict[int, Any]] = {}
        for game, replies in feedback.items():
            for agent, heard in replies:
                by_agent.setdefault(agent, {})[game] = heard
        self.calls += len(by_agent)
        calls = [self._actors[agent].answer.remote(heard) for agent, heard in by_agent.items()]
        plans = dict(zip(by_agent, ray.get(calls), strict=True))
        return {game: [plans[n][game] for n, _ in replies] for game, replies in feedback.items()}

    def metrics(self) -> list[list[dict[str, float]]]:
        return ray.get([actor.metrics.remote() for actor in self._actors])


@ray.remote(num_cpus=0)
class ArmServerActor:
    def play(self, request: BatchRequest, actors: list[Any]) -> Iterator[Any]:
        from rayagents.engine.planned import load_kernels, play_together

        def start(cell: Cell) -> Playing:
            runs, lockstep = request.runs, request.engine == "lockstep"
            told = request.protocol, len(runs), lockstep, request.source_digest
            starting = [actor.start.remote(*told) for actor in actors]
            load_kernels(cell)  # while the agents' processes start
            if failures := [failure for failure in ray.get(starting) if failure]:
                raise failures[0]
            return play_together(cell, runs, ActorAgents(actors))

        yield from _host(request, start)


@ray.remote(num_cpus=1, max_retries=0)
def play_packed(request: BatchRequest) -> Iterator[Any]:
    from rayagents.engine.match import play_here

    yield from _host(request, lambda cell: play_here(cell, request.runs))


def _host(request: BatchRequest, start: Callable[[Cell], Playing]) -> Iterator[Any]:
    from rayagents.results.rows import as_block, rows

    progress = Progress(0, 0)
    try:
        cell = Cell(load_protocol(request.protocol, request.source_digest), request.instance)
        playing, reported = start(cell), time.monotonic()
        while True:
            progress = next(playing)
            if time.monotonic() > reported + SECONDS_BETWEEN_REPORTS:
                yield progress
                reported = time.monotonic()
    except StopIteration as end:
        outcomes, game_bytes = end.value
    except Failure as error:
        yield error
        # The driver now ends this process, in which a stuck step may still be running. Were the
        # task over by then, Ray would keep the process for the next.
        time.sleep(SECONDS_TO_BE_ENDED)
        return
    node = ray.get_runtime_context().get_node_id()
    games = as_block(rows(cell, request.runs, outcomes, request.engine, node))
    yield Finished(games, sum(outcome.seconds for outcome in outcomes), game_bytes, progress)
