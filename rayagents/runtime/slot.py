"""A slot: one CPU and some memory, reserved on the cluster, where batches play one at a time."""

import time
from typing import Any

import ray
from ray.util.placement_group import placement_group, placement_group_table, remove_placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from rayagents.common import sources
from rayagents.engine.playing import Progress
from rayagents.runtime.agent_actor import AgentActor
from rayagents.runtime.backlog import Batch
from rayagents.runtime.hosts import ArmServerActor, BatchRequest, play_packed
from rayagents.runtime.placement import Node, Shape
from rayagents.runtime.shipping import runtime_env_for_callers_ray

SECONDS_TO_RETURN = 1


class Slot:
    """Its actors start when a batch first needs them, and serve every later batch."""

    def __init__(self, shape: Shape):
        self.shape = shape
        self.batch: Batch | None = None
        self.on_actors, self.progress = False, Progress(0, 0)
        self._playing_since: float | None = None
        self.heard_at = time.monotonic()
        self.nodes: set[str] = set()
        """Empty until the reservation is granted. Till then, an autoscaler sees it as demand."""
        bundles: list[dict[str, float]] = [{"CPU": 1, "memory": shape.memory}]
        if shape.spread:
            bundles = [{"CPU": 1, "memory": shape.host_bytes}]
            bundles += [{"memory": shape.agent_bytes}] * shape.agents
        self._group = placement_group(bundles, strategy="PACK")
        self._environment = runtime_env_for_callers_ray()
        self._server: Any = None
        self._agents: list[Any] = []
        self.awaited: Any = self._group.ready()
        """The grant of the reservation, and later the stream of the batch being played."""

    @property
    def seconds_playing(self) -> float:
        """Since its batch's first word, before which it may be starting actors, or compiling."""
        since = self._playing_since
        return time.monotonic() - since if self.batch and since else 0.0

    def note_word(self) -> None:
        self.heard_at = time.monotonic()
        self._playing_since = self._playing_since or self.heard_at

    def open(self) -> None:
        self.nodes = set(placement_group_table(self._group)["bundles_to_node_id"].values())
        self.awaited = None

    def play(self, batch: Batch) -> None:
        assert batch.work.placement
        engine, shape, _ = batch.work.placement
        job, code = batch.work.job, sources.digest(*sources.WORKER_CODE)
        request = BatchRequest(job.protocol, job.instance, batch.runs, engine, code)
        self.batch, self.on_actors, self.progress = batch, engine != "packed", Progress(0, 0)
        self._playing_since, self.heard_at = None, time.monotonic()
        if not self.on_actors:
            self.awaited = play_packed.options(**self._place(0)).remote(request)
            return
        self._server = self._server or self._start(ArmServerActor, 0)
        for agent in range(len(self._agents), shape.agents):
            self._agents.append(self._start(AgentActor, agent + 1 if self.shape.spread else 0))
        self.awaited = self._server.play.remote(request, self._agents[: shape.agents])

    def close(self) -> None:
        """Ray ends whatever runs in a placement group when the group is removed."""
        if not self.batch and isinstance(self.awaited, ray.ObjectRefGenerator):
            # Its last task may not have returned yet, and Ray would log that it was killed.
            ray.wait([self.awaited.completed()], timeout=SECONDS_TO_RETURN)
        remove_placement_group(self._group)

    def _start(self, actor: Any, bundle: int) -> Any:
        return actor.options(**self._place(bundle)).remote()

    def _place(self, bundle: int) -> dict[str, Any]:
        strategy = PlacementGroupSchedulingStrategy(self._group, bundle)
        return {"scheduling_strategy": strategy, "runtime_env": self._environment or None}


def live_nodes() -> dict[str, Node]:
    resources = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    return {
        name: Node(int(has.get("CPU", 0)), int(has.get("memory", 0)))
        for name, has in resources.items()
    }
