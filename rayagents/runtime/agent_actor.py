"""The agent actor. It has a module to itself so that its process loads neither Numba nor Arrow."""

import pickle
from functools import lru_cache
from typing import Any

import cloudpickle
import ray

from rayagents.agents.batch import AgentBatch, FaultReport
from rayagents.catalogue.protocol import Protocol
from rayagents.common import sources
from rayagents.errors import Failure, ProtocolError


@ray.remote(num_cpus=0)
class AgentActor:
    """One agent of a table. It is handed no other actor, and hears only from the arm server."""

    def start(
        self, protocol: bytes, games: int, lockstep: bool, source_digest: str
    ) -> Failure | None:
        try:
            self._batch = AgentBatch(load_protocol(protocol, source_digest), games, lockstep)
        except Failure as error:
            return error
        return None

    def answer(self, feedback: dict[int, Any]) -> dict[int, bytes | FaultReport]:
        """By game."""
        return {game: self._batch.next_plan(game, heard) for game, heard in feedback.items()}

    def metrics(self) -> list[dict[str, float]]:
        return self._batch.metrics


def load_protocol(protocol: bytes, source_digest: str) -> Protocol:
    """In a worker, which must run the very code that the driver has named the games by."""
    if source_digest != sources.digest(*sources.WORKER_CODE):
        raise Failure(
            f"A worker found other code than the driver's, in {sources.PACKAGE}. "
            "If it was edited during the sweep, repeat the command."
        )
    return _unpickled(protocol)


@lru_cache(maxsize=8)  # so that what its helpers have cached or compiled serves the next batch
def _unpickled(protocol: bytes) -> Protocol:
    # Or cloudpickle would write this version's classes over those of an earlier one.
    cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID.clear()
    try:
        return pickle.loads(protocol)
    except (ImportError, AttributeError) as error:
        raise ProtocolError(
            f"A worker cannot load the protocol: {error}. Install that there."
        ) from None
