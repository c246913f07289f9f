"""A table of games, ready to be looked at: its cells, and what theory says of each."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from rayagents.analysis import theory
from rayagents.analysis.fits import Fit, fit_exponents
from rayagents.analysis.metrics import with_metric_columns
from rayagents.analysis.summary import CellGames, split_into_cells, varied_settings
from rayagents.catalogue.built_in import built_in
from rayagents.catalogue.lookup import find_protocol
from rayagents.catalogue.protocol import Protocol
from rayagents.errors import BadInput
from rayagents.plan import Floats
from rayagents.protocols.etc import etc, exploration_pulls
from rayagents.results.migration import with_additions
from rayagents.settings.labels import describe
from rayagents.settings.specs import read_rewards
from rayagents.settings.values import Family

SAMPLED_INSTANCES = 50
"""Theory is averaged over this many games of a cell whose means are drawn at random."""


class Study:
    def __init__(self, games: pa.Table, protocols: Iterable[Protocol] = ()):
        """`protocols` lets users' own have theory lines. Their code is never loaded for that."""
        if not len(games):
            raise BadInput("There are no games to look at.")
        games, self.metrics = with_metric_columns(with_additions(games))
        self.games = games
        self._protocols = {str(protocol): protocol for protocol in protocols}
        self.cells = split_into_cells(games, list(self._protocols))
        self.varied = varied_settings(self.cells)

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

    def label(self, settings: dict[str, Any], without: Sequence[str] = ()) -> str:
        """Names settings by those that vary."""
        return describe({n: settings[n] for n in self.varied if n in settings and n not in without})

    def protocol(self, cell: CellGames) -> Protocol | None:
        spec = cell.settings["protocol"]
        if spec not in self._protocols and spec.partition(":")[0] in built_in():
            try:
                return find_protocol(spec)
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
        if not cell.is_plain:
            return math.nan
        games = SAMPLED_INSTANCES if cell.settings["means"].startswith("uniform") else 1
        game = cell.settings["players"], cell.settings["horizon"]
        instances = cell.nested("arm_means", games)
        return float(np.mean([formula(means.values.to_numpy(), *game) for means in instances]))
