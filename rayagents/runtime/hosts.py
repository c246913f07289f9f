"""The two ways to host a batch: an arm-server actor with agent actors, or one task.

Both stream how many games' worth is done, and last of all a `Finished` or a `Failure`.
What they need to play is imported when they first do, so that the driver never loads Numba.
"""

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import ray

from rayagents.catalogue.pickling import pickled
from rayagents.common import sources
from rayagents.errors import Failure, ProtocolError
from rayagents.results.schema import SCHEMA, rows

SECONDS_BETWEEN_REPORTS = 1.0


class Order(NamedTuple):
    cell: bytes
    """Pickled by us, which carries a user's protocol to nodes that cannot see its file."""
    runs: Sequence[int]
    engine: str
    source_digest: str


class Finished(NamedTuple):
    block: bytes
    """The rows as one block. Ray would pickle a table piece by piece, at the driver's cost."""
    seconds: float
    game_bytes: int

    @classmethod
    def of(cls, rows: pa.Table, seconds: float, game_bytes: int) -> "Finished":
        (batch,) = rows.combine_chunks().to_batches()
        return cls(batch.serialize().to_pybytes(), seconds, game_bytes)

    @property
    def rows(self) -> pa.Table:
        return pa.Table.from_batches([pa.ipc.read_record_batch(self.block, SCHEMA)])


@ray.remote(num_cpus=0)
class ArmServerActor:
    def play(self, order: Order, agents: list[Any]) -> Iterator[Any]:
        from rayagents.engine.match import briefing, load_kernels, play_together

        def ask(feedback: dict[int, Any]) -> list[Any]:
            return ray.get([agents[seat].answer.remote(heard) for seat, heard in feedback.items()])

        def start(cell: Any) -> Any:
            lockstep = order.engine == "lockstep"
            configs = (briefing(cell, order.runs, seat, lockstep) for seat in range(len(agents)))
            sealed = map(pickled, configs)
            seated = [agent.sit.remote(next(sealed)) for agent in agents]
            load_kernels()  # while the agents' processes start
            ray.get(seated)
            return play_together(cell, order.runs, ask)

        yield from _host(order, start)


@ray.remote(num_cpus=1, max_retries=0)
def play_packed(order: Order) -> Iterator[Any]:
    from rayagents.engine.match import play_here

    yield from _host(order, lambda cell: play_here(cell, order.runs))


def _host(order: Order, start: Callable[[Any], Any]) -> Iterator[Any]:
    if order.source_digest != sources.digest("**/*.py"):
        yield Failure(f"A worker found other code than the driver's, in {sources.PACKAGE}.")
        return
    try:
        cell = pickle.loads(order.cell)
    except ImportError as error:
        yield ProtocolError(f"A worker cannot load the protocol: {error}. Install that there.")
        return
    playing, reported = start(cell), time.monotonic()
    try:
        while True:
            done = next(playing)
            if time.monotonic() > reported + SECONDS_BETWEEN_REPORTS:
                yield done
                reported = time.monotonic()
    except StopIteration as end:
        outcomes, game_bytes = end.value
    except ProtocolError as error:
        yield error
        return
    games = rows(cell, order.runs, outcomes, order.engine, ray.get_runtime_context().get_node_id())
    yield Finished.of(games, sum(outcome.seconds for outcome in outcomes), game_bytes)
