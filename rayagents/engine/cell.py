"""A cell of a sweep's grid: one protocol on one kind of game."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rayagents.catalogue.protocol import Protocol
from rayagents.game.instances import objection
from rayagents.settings.labels import cell_name, game_columns
from rayagents.settings.table import Instance


@dataclass(frozen=True, eq=False)
class Cell:
    protocol: Protocol
    instance: Instance

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The columns that tell this cell from any other."""
        protocol = {"protocol": str(self.protocol), "protocol_version": self.protocol.version}
        return protocol | game_columns(self.instance)

    @property
    def key(self) -> tuple[Any, ...]:
        return tuple(self.settings.values())

    @property
    def objection(self) -> str | None:
        """Why it cannot be played, if it cannot."""
        return objection(self.instance) or self.protocol.objection(self.instance)

    def game_ids(self, runs: Sequence[int]) -> list[str]:
        name = json.dumps(self.key)
        return [hashlib.sha256(f"{name}{run}".encode()).hexdigest()[:20] for run in runs]

    def __str__(self) -> str:
        return cell_name(str(self.protocol), self.instance)
