"""Fitting cost ∝ M^a · K^b to the cells that differ only in M and K."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from rayagents.analysis.summary import SIZES, CellGames, Estimate
from rayagents.results.schema import SETTINGS

FITTED = ("comm_rounds", "comm_bits", "comm_regret")
FIT_COLUMNS = [name for name in SETTINGS if name not in SIZES]
FIT_COLUMNS += [
    "measure",
    "against",
    "exponent",
    "low",
    "high",
    "cells",
    "left_out",
    "arms_follow",
    "saturated",
]


class Fit(NamedTuple):
    settings: dict[str, Any]
    """All but the players and arms."""
    measure: str
    against: str
    exponent: Estimate
    cells: int
    left_out: int
    arms_follow: bool
    """K moves with M in these cells, so the exponent is that of both together."""
    saturated: bool
    """There are no more cells than unknowns, so any costs at all would fit."""


def fit_exponents(cells: Sequence[CellGames]) -> list[Fit]:
    groups: dict[tuple[Any, ...], list[CellGames]] = {}
    for cell in cells:
        groups.setdefault(tuple(cell.family.values()), []).append(cell)
    return [fit for group in groups.values() for measure in FITTED for fit in _fit(group, measure)]


def _fit(group: list[CellGames], measure: str) -> list[Fit]:
    """Least squares on the logarithms of the cells' means.

    The interval is the wider of two: Student's, from the residuals, which grows when a power law
    fits badly; and that from the cells' own sampling errors, which exists even for two cells.
    """
    used = [cell for cell in group if not cell.unfit and cell.estimate(measure).mean > 0]
    sizes = [name for name in SIZES if len({cell.settings[name] for cell in used}) > 1]
    if not sizes:
        return []
    design = np.log([[np.e, *(cell.settings[name] for name in sizes)] for cell in used])
    arms_follow = bool(np.linalg.matrix_rank(design) < design.shape[1])
    if arms_follow:
        design, sizes = design[:, :2], sizes[:1]

    means, _, highs = np.array([cell.estimate(measure) for cell in used]).T
    solver = np.linalg.pinv(design)
    exponents = solver @ np.log(means)
    half = np.sqrt(solver**2 @ (highs / means - 1) ** 2)
    if freedom := len(used) - design.shape[1]:
        scatter = ((np.log(means) - design @ exponents) ** 2).sum() / freedom
        half = np.fmax(half, stdtrit(freedom, 0.975) * np.sqrt(scatter * (solver**2).sum(axis=1)))
    settings, counts = group[0].family, (len(used), len(group) - len(used))
    return [
        Fit(
            settings,
            measure,
            name,
            Estimate(value, value - off, value + off),
            *counts,
            arms_follow,
            not freedom,
        )
        for name, value, off in zip(sizes, exponents[1:].tolist(), half[1:].tolist(), strict=True)
    ]


def fit_rows(fits: Sequence[Fit]) -> list[dict[str, Any]]:
    """The rows of fits.csv."""
    ends = ("exponent", "low", "high")
    return [
        fit.settings | fit._asdict() | dict(zip(ends, fit.exponent, strict=True)) for fit in fits
    ]
