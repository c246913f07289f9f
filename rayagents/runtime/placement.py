"""Which engine plays a cell on a given cluster, and what it must reserve there."""

from collections.abc import Sequence
from typing import NamedTuple

from rayagents.common.formatting import size_in_words
from rayagents.runtime.jobs import Job

# The private memory of each kind of process at work: 166 MiB for a server and 62 for an agent were
# measured, and an agent that compiles its step holds most of what a server does.
SERVER_BYTES = 256 << 20
AGENT_BYTES = 64 << 20
COMPILED_AGENT_BYTES = 192 << 20

BATCH_BYTES = 128 << 20
"""For the plans and state of a batch's games; more only if a single game needs it."""


class Node(NamedTuple):
    cpus: int
    memory: int


class Shape(NamedTuple):
    """What one table or task reserves, beside one CPU."""

    host_bytes: int
    agents: int = 0
    agent_bytes: int = 0
    spread: bool = False
    """Whether its agents may sit on other nodes than its server."""

    @property
    def memory(self) -> int:
        return self.host_bytes + self.agents * self.agent_bytes

    def holds(self, other: Shape) -> bool:
        enough_agents = self.agents >= other.agents and self.agent_bytes >= other.agent_bytes
        return enough_agents and self.host_bytes >= other.host_bytes


class Placement(NamedTuple):
    engine: str
    shape: Shape
    reason: str | None = None
    """Why `auto` did not choose actors."""


class NoRoom(Exception):
    """The cluster as it stands will never have room."""


def place(
    job: Job, engine: str, games: int, game_bytes: int, nodes: Sequence[Node], objection: str | None
) -> Placement:
    """`objection` is a reason for `auto` to do without actors, whatever room there is for them."""
    task = Shape(SERVER_BYTES + max(BATCH_BYTES, game_bytes))
    agent_bytes = COMPILED_AGENT_BYTES if job.forecast.reacts else AGENT_BYTES
    table = Shape(task.host_bytes, job.instance.players, agent_bytes)
    table = table._replace(spread=not _room_for(table, nodes))
    tables, cpus = _room_for(table, nodes), sum(node.cpus for node in nodes)

    if engine in ("actors", "lockstep") and not job.centralised:
        if not tables:
            raise NoRoom(_shortfall(f"a table of {table.agents} agents", table, nodes))
        return Placement(engine, table)
    if not _room_for(task, nodes):
        raise NoRoom(_shortfall("one game", task, nodes))
    if engine == "packed":
        return Placement(engine, task)
    if job.centralised:
        return Placement("packed", task, "for centralised policies, which have one mind")
    if not tables:
        return Placement("packed", task, "where memory cannot hold a table of them")
    if objection:
        return Placement("packed", task, objection)
    if 2 * tables < min(cpus, games, _room_for(task, nodes)):
        return Placement("packed", task, "where their tables would fill memory and idle most CPUs")
    return Placement("actors", table)


def _room_for(shape: Shape, nodes: Sequence[Node]) -> int:
    """How many of these the cluster can hold at once."""
    if not shape.spread:
        return sum(min(node.cpus, node.memory // shape.memory) for node in nodes)
    free, cpus, count = [node.memory for node in nodes], [node.cpus for node in nodes], 0
    while hosts := [n for n in range(len(nodes)) if cpus[n] and free[n] >= shape.host_bytes]:
        free[hosts[0]] -= shape.host_bytes
        cpus[hosts[0]] -= 1
        homeless = shape.agents
        for number, memory in enumerate(free):
            housed = min(homeless, memory // shape.agent_bytes)
            free[number] -= housed * shape.agent_bytes
            homeless -= housed
        if homeless:
            break
        count += 1
    return count


def _shortfall(what: str, shape: Shape, nodes: Sequence[Node]) -> str:
    total, largest = (
        sum(node.memory for node in nodes),
        max((node.memory for node in nodes), default=0),
    )
    return (
        f"{what} needs 1 CPU and {size_in_words(shape.memory)}, and the cluster has "
        f"{sum(node.cpus for node in nodes)} CPUs and {size_in_words(total)} "
        f"(at most {size_in_words(largest)} on a node)"
    )
