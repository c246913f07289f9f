"""A table of games, ready to be looked at: its cells, and what theory says of each."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rayagents.analysis import theory
from rayagents.analysis.fits import Fit, fit_exponents
from rayagents.analysis.frames import as_table
from rayagents.analysis.metrics import with_metric_columns
from rayagents.analysis.naming import Look, name_long_means, notation, protocol_label
from rayagents.analysis.summary import CellGames, split_into_cells, varied_settings
from rayagents.catalogue.built_in import built_in
from rayagents.catalogue.lookup import find_protocol
from rayagents.catalogue.protocol import Protocol
from rayagents.errors import BadInput
from rayagents.plan import Floats
from rayagents.protocols.etc import etc, exploration_pulls
from rayagents.results.schema import SETTINGS
from rayagents.settings.specs import read_rewards
from rayagents.settings.values import Family

SAMPLED_INSTANCES = 50
"""Theory is averaged over this many games of a cell whose means are drawn at random."""


class Study:
    def __init__(
        self,
        games: Any,
        protocols: Iterable[Protocol] = (),
        look: Look | None = None,
        current: Mapping[str, str] | None = None,
    ):
        """`protocols` lets users' own have theory lines; their code is never loaded for that.
        `current` has the newest version of each protocol, where that is known."""
        self.games, self.metrics = with_metric_columns(as_table(games))
        self.look, self.current = look or Look(), current or {}
        self._protocols = {str(protocol): protocol for protocol in protocols}
        self.cells = split_into_cells(self.games, [*self.look.legend_order, *self._protocols])
        self.varied = varied_settings(self.cells)
        self.versions: dict[str, list[str]] = {}
        """Of each protocol, in the order of the cells."""
        for spec, version in dict.fromkeys(cell.protocol_and_version for cell in self.cells):
            self.versions.setdefault(spec, []).append(version)

    @cached_property
    def fits(self) -> list[Fit]:
        return fit_exponents(self.cells)

    @cached_property
    def focus(self) -> CellGames:
        """The cell that stands for the rest: the first protocol's largest that ran its course."""
        first = self.cells[0].settings["protocol"]
        sizes = ("players", "arms", "horizon")
        return max(
            (cell for cell in self.cells if cell.settings["protocol"] == first),
            key=lambda cell: (not cell.unfit, *(cell.settings[name] for name in sizes)),
        )

    def label(self, settings: Mapping[str, Any], without: Sequence[str] = ()) -> str:
        """Names settings by those that vary."""
        shown = [name for name in self.varied if name in settings and name not in without]
        return self.describe({name: settings[name] for name in shown}, settings.get("protocol"))

    def describe(self, settings: Mapping[str, Any], spec: str | None = None) -> str:
        """In the field's notation, and with the user's names."""
        spec, words = settings.get("protocol", spec), []
        for name, value in settings.items():
            if name == "protocol":
                words.append(self._protocol_label(value))
            elif name == "means" and value in self._long_means:
                words.append(self._long_means[value])
            elif name != "protocol_version":
                words.append(notation(name, value))
            elif spec not in self.versions or len(self.versions[spec]) > 1:
                is_current = value in self.current.values()
                words.append(f"version {value}{' (current)' if is_current else ''}")
        return ", ".join(words)

    @cached_property
    def _long_means(self) -> dict[str, str]:
        return name_long_means(cell.settings["means"] for cell in self.cells)

    def _protocol_label(self, spec: str) -> str:
        if spec not in self.versions:
            return protocol_label(spec.rstrip(":"), [], self.look, {})
        protocol = self._protocol(spec)
        return protocol_label(spec, self.versions, self.look, protocol.options if protocol else {})

    def is_current(self, cell: CellGames) -> bool:
        return cell.protocol_and_version in self.current.items()

    def name(self, cell: CellGames) -> str:
        """Of its protocol."""
        return self.describe(dict(zip(SETTINGS, cell.protocol_and_version, strict=False)))

    def protocol(self, cell: CellGames) -> Protocol | None:
        return self._protocol(cell.settings["protocol"])

    def _protocol(self, spec: str) -> Protocol | None:
        if spec not in self._protocols and spec.partition(":")[0] in built_in():
            try:
                self._protocols[spec] = find_protocol(spec)
            except BadInput:  # an option of another release
                return None
        return self._protocols.get(spec)

    def gap(self, cell: CellGames) -> float:
        return self._over_instances(cell, lambda means, players, _: theory.gap_at(means, players))

    def predicted_rounds(self, cell: CellGames) -> float:
        """Communication rounds if every estimate were exact. Like the others, NaN if unknown."""

        def rounds(rules: Any, *game: Any) -> float:
            return sum(phase.comm_rounds for phase in theory.noise_free_phases(rules, *game))

        return self._by_rules(cell, rounds)

    def rounds_bound(self, cell: CellGames) -> float:
        return self._by_rules(cell, theory.comm_rounds_bound)

    def regret_lower_bound(self, cell: CellGames) -> float:
        if cell.settings["rewards"] != "bernoulli":
            return math.nan
        return self._over_instances(cell, theory.centralised_lower_bound)

    def etc_bound(self, cell: CellGames) -> float:
        pulls, rewards = self._etc_pulls(cell), read_rewards(cell.settings["rewards"])
        if not pulls:
            return math.nan
        sigma = rewards.parameter if rewards.family == Family.GAUSSIAN else 0.5
        return self._over_instances(cell, lambda m, _, T: theory.etc_bound(m, pulls, T, sigma))

    def etc_exact(self, cell: CellGames) -> float:
        pulls, rewards = self._etc_pulls(cell), read_rewards(cell.settings["rewards"])
        known = rewards.family == Family.GAUSSIAN and cell.settings["arms"] == 2
        if not (pulls and known and 2 * pulls <= cell.settings["horizon"]):
            return math.nan
        return self._over_instances(
            cell,
            lambda m, _, T: theory.etc_two_gaussians(float(np.ptp(m)), pulls, T, rewards.parameter),
        )

    def _etc_pulls(self, cell: CellGames) -> int | None:
        protocol = self.protocol(cell)
        if not protocol or protocol.runner.function is not etc or protocol.anytime:
            return None
        m, gap = protocol.options["m"], protocol.options["gap"]
        return exploration_pulls(cell.settings["arms"], cell.settings["horizon"], m, gap)

    def _by_rules(self, cell: CellGames, formula: Callable[..., float]) -> float:
        protocol = self.protocol(cell)
        rules = protocol.traits.theory if protocol and not protocol.anytime else None
        if not rules or not rules.pool_rounds or not rules.is_predictable:
            return math.nan
        return self._over_instances(cell, lambda *game: formula(rules, *game))

    def _over_instances(
        self, cell: CellGames, formula: Callable[[Floats, int, int], float]
    ) -> float:
        if not cell.is_plain or "arm_means" not in self.games.column_names:
            return math.nan
        games = SAMPLED_INSTANCES if cell.settings["means"].startswith("uniform") else 1
        game = cell.settings["players"], cell.settings["horizon"]
        if not len(instances := cell.nested("arm_means", games)):
            return math.nan
        return float(np.mean([formula(means.values.to_numpy(), *game) for means in instances]))
