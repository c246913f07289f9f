"""How a cost grows along one setting, with all the others held fixed.

A *line* is a set of cells that differ only in that setting, and a *step* joins two neighbours on
it. One exponent is fitted to many lines, each with a constant of its own. It is a law only if the
local slope of every step agrees with it.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from rayagents.analysis.summary import CellGames, Estimate
from rayagents.results.schema import SETTINGS

FITTED = ("comm_rounds", "comm_bits", "comm_regret")
AXES = {"players": "players", "arms": "arms", "horizon": "horizon", "gap": "means"}
"""And the setting that each varies."""
TOLERANCE = 0.05
"""How far a local slope may lie from a law's exponent, beyond its own sampling error."""

Line = list[tuple[float, CellGames]]


class Step(NamedTuple):
    start: float
    end: float
    slope: Estimate
    cell: CellGames
    """At its start."""


class Fit(NamedTuple):
    settings: dict[str, Any]
    """Those that all its lines share."""
    measure: str
    against: str
    exponent: Estimate
    lines: list[Line]
    steps: list[Step]
    left_out: int
    arms_follow: bool
    """K moves with M in these cells, so the exponent is that of both together."""

    @property
    def cells(self) -> int:
        return sum(map(len, self.lines))

    @property
    def saturated(self) -> bool:
        """No line has a third cell, so any costs at all would fit."""
        return max(map(len, self.lines)) < 3

    @property
    def power_law(self) -> bool:
        def agrees(slope: Estimate) -> bool:
            noise = 0 if math.isnan(slope.high) else slope.high - slope.mean
            return abs(slope.mean - self.exponent.mean) <= TOLERANCE + noise

        return not self.saturated and all(agrees(step.slope) for step in self.steps)

    @property
    def span(self) -> tuple[float, float]:
        return min(line[0][0] for line in self.lines), max(line[-1][0] for line in self.lines)

    def local_slopes(self) -> dict[tuple[float, float], list[float]]:
        """For each step's ends, its slope on every line that has it."""
        slopes: dict[tuple[float, float], list[float]] = {}
        for step in sorted(self.steps, key=lambda step: step[:2]):
            slopes.setdefault((step.start, step.end), []).append(step.slope.mean)
        return slopes

    def factors(self, measure: str) -> list[float]:
        """By how much a measure is multiplied over the whole span, on each line that covers it."""
        whole = (line for line in self.lines if (line[0][0], line[-1][0]) == self.span)
        ends = ([line[end][1].estimate(measure).mean for end in (0, -1)] for line in whole)
        return [last / first for first, last in ends if first > 0]


def fit_exponents(cells: Sequence[CellGames]) -> list[Fit]:
    """For each measure and axis, one for each protocol and kind of game."""
    return [
        fit
        for measure in FITTED
        for axis, varied in AXES.items()
        for group in _groups(cells, lambda cell, varied=varied: _without(cell.family, varied))  # type: ignore[misc]
        if (fit := fit_along(group, measure, axis))
    ]


def fit_along(cells: Sequence[CellGames], measure: str, axis: str) -> Fit | None:
    """Least squares on the logarithms of the cells' means.

    The interval is the wider of two: Student's, from the residuals, which grows when a power law
    fits badly; and that from the cells' own sampling errors, which exists even for two cells.
    """
    if len({cell.settings[AXES[axis]] for cell in cells}) < 2:
        return None
    used = [
        c for c in cells if not c.unfit and c.estimate(measure).mean > 0 and _place(c, axis) > 0
    ]
    lines = _lines(used, axis, lambda cell: _without(cell.settings, AXES[axis]))
    following = _lines(used, axis, _with_arms_per_player) if axis == "players" else []
    arms_follow = sum(len(line) - 1 for line in following) > sum(len(line) - 1 for line in lines)
    if not (lines := following if arms_follow else lines):
        return None

    xs, ys, errors, steps = [], [], [], []
    for line in lines:
        means, _, highs = np.log([cell.estimate(measure) for _, cell in line]).T
        places = np.log([place for place, _ in line])
        xs += list(places - places.mean())
        ys += list(means - means.mean())
        errors += list(highs - means)
        for n, ((start, cell), (end, _)) in enumerate(pairwise(line)):
            width = places[n + 1] - places[n]
            error = math.hypot(highs[n] - means[n], highs[n + 1] - means[n + 1]) / width
            steps.append(Step(start, end, _around((means[n + 1] - means[n]) / width, error), cell))
    x, y = np.array(xs), np.array(ys)
    exponent = x @ y / (x @ x)
    half = np.sqrt((x / (x @ x)) ** 2 @ np.square(errors))
    if freedom := len(x) - len(lines) - 1:
        scatter = ((y - exponent * x) ** 2).sum() / freedom
        half = np.fmax(half, stdtrit(freedom, 0.975) * np.sqrt(scatter / (x @ x)))
    shared = _without(cells[0].family, AXES[axis])
    left_out = len(cells) - len(x)
    return Fit(shared, measure, axis, _around(exponent, half), lines, steps, left_out, arms_follow)


def _around(value: float, half: float) -> Estimate:
    return Estimate(float(value), float(value - half), float(value + half))


def _place(cell: CellGames, axis: str) -> float:
    if axis != "gap":
        return cell.settings[axis]
    family, _, gap = cell.settings["means"].partition(":")
    return float(gap) if family == "gap" else 0


def _without(settings: dict[str, Any], name: str) -> dict[str, Any]:
    return {other: value for other, value in settings.items() if other != name}


def _with_arms_per_player(cell: CellGames) -> dict[str, Any]:
    return cell.family | {"arms": Fraction(cell.settings["arms"], cell.settings["players"])}


def _groups(
    cells: Sequence[CellGames], key: Callable[[CellGames], dict[str, Any]]
) -> list[list[CellGames]]:
    groups: dict[tuple[Any, ...], list[CellGames]] = {}
    for cell in cells:
        groups.setdefault(tuple(key(cell).values()), []).append(cell)
    return list(groups.values())


def _lines(
    cells: Sequence[CellGames], axis: str, key: Callable[[CellGames], dict[str, Any]]
) -> list[Line]:
    lines = ([(_place(cell, axis), cell) for cell in group] for group in _groups(cells, key))
    return [sorted(line, key=lambda point: point[0]) for line in lines if len(line) > 1]


FIT_COLUMNS = [name for name in SETTINGS if name not in ("players", "arms")]
FIT_COLUMNS += ["measure", "against", "exponent", "low", "high", "cells", "left_out"]
FIT_COLUMNS += ["arms_follow", "saturated", "power_law", "least_slope", "greatest_slope"]
SLOPE_COLUMNS = [*SETTINGS, "measure", "against", "start", "end", "slope", "low", "high"]


def fit_rows(fits: Sequence[Fit]) -> list[dict[str, Any]]:
    """The rows of fits.csv."""
    rows = []
    for fit in fits:
        slopes = [step.slope.mean for step in fit.steps]
        row = {name: getattr(fit, name, fit.settings.get(name, "")) for name in FIT_COLUMNS}
        row |= dict(zip(("exponent", "low", "high"), fit.exponent, strict=True))
        rows.append(row | {"least_slope": min(slopes), "greatest_slope": max(slopes)})
    return rows


def slope_rows(fits: Sequence[Fit]) -> list[dict[str, Any]]:
    """The rows of slopes.csv. A step's settings are those at its start."""
    return [
        dict(
            zip(
                SLOPE_COLUMNS,
                (*cell.settings.values(), fit.measure, fit.against, start, end, *slope),
                strict=True,
            )
        )
        for fit in fits
        for start, end, slope, cell in fit.steps
    ]
