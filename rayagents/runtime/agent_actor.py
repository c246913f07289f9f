"""The agent actor. It has a module to itself so that its process loads neither Numba nor Arrow."""

import pickle

import ray

from rayagents.agents.batch import AgentBatch, FaultReport, Messages


@ray.remote(num_cpus=0)
class AgentActor:
    """One seat of a table. It is handed no other actor, and hears only from the arm server."""

    def sit(self, briefing: bytes) -> None:
        self._seat = AgentBatch(pickle.loads(briefing))

    def answer(self, feedback: Messages) -> Messages | FaultReport:
        return self._seat.answer(feedback)
