"""A cell of a sweep's grid: one protocol on one kind of game."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rayagents.catalogue.protocol import Protocol
from rayagents.game.instances import objection
from rayagents.settings.labels import describe, notable
from rayagents.settings.table import COLUMN_TYPES, GAME_SETTINGS, Instance


@dataclass(frozen=True, eq=False)
class Cell:
    protocol: Protocol
    instance: Instance

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The columns that tell this cell from any other."""
        protocol = {"protocol": str(self.protocol), "protocol_version": self.protocol.version}
        game = {name: COLUMN_TYPES[name](getattr(self.instance, name)) for name in GAME_SETTINGS}
        return protocol | game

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
        game = {name: self.settings[name] for name in GAME_SETTINGS}
        return f"{self.protocol} at {describe(notable(game))}"
