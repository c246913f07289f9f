"""A cell of a sweep's grid: one protocol on one kind of game."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rayagents.catalogue.protocol import Protocol
from rayagents.common.formatting import count
from rayagents.settings.instance import Instance


@dataclass(frozen=True, eq=False)
class Cell:
    protocol: Protocol
    instance: Instance

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The columns that tell this cell from any other."""
        instance = self.instance
        return {
            "protocol": str(self.protocol),
            "protocol_version": self.protocol.version,
            "players": instance.players,
            "arms": instance.arms,
            "horizon": instance.horizon,
            "means": str(instance.means),
            "order": instance.order,
            "rewards": str(instance.rewards),
            "seed": instance.seed,
        }

    @property
    def key(self) -> tuple[Any, ...]:
        return tuple(self.settings.values())

    def game_ids(self, runs: Sequence[int]) -> list[str]:
        name = json.dumps(self.key)
        return [hashlib.sha256(f"{name}{run}".encode()).hexdigest()[:20] for run in runs]

    def __str__(self) -> str:
        instance = self.instance
        return (
            f"{self.protocol} at M={instance.players}, K={instance.arms}, "
            f"T={count(instance.horizon)}, {instance.means}, {instance.rewards}"
        )
