"""The tables that the terminal and the page both show."""

import shlex
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rayagents.analysis.comparison import compare, game_settings
from rayagents.analysis.fits import Fit
from rayagents.analysis.study import Study
from rayagents.analysis.summary import CellGames
from rayagents.common.formatting import MEASURE_NAMES, number, with_interval
from rayagents.game.outcome import Status
from rayagents.settings.labels import describe, notable, setting_value
from rayagents.settings.table import LETTERS

WORST_GAMES = 5
FAILURES = (Status.INIT_FAILED.value, Status.WRONG_ARMS.value)


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]
    left: int
    """How many columns, from the first, hold words rather than numbers."""


def cells_table(study: Study) -> Table:
    words = [name for name in study.varied if name not in LETTERS]
    names = [*words, "players", "arms", *(["horizon"] if "horizon" in study.varied else [])]
    rows = [
        [
            *(setting_value(name, cell.settings[name]) for name in names),
            *(with_interval(*cell.estimate(measure)) for measure in ("comm_rounds", "regret")),
            f"{cell.counts[Status.COMMITTED]:,}/{len(cell):,}",
            _remarks(cell),
        ]
        for cell in study.cells
    ]
    headings = [LETTERS.get(name, name.removeprefix("protocol_")) for name in names]
    return Table([*headings, "comm rounds", "regret", "committed", ""], rows, len(words))


def _remarks(cell: CellGames) -> str:
    counts = {"cut short": cell.cut_short}
    counts |= {name.replace("_", " "): cell.counts[Status(name)] for name in FAILURES}
    remarks = [f"{count:,} {what}" for what, count in counts.items() if count]
    if cell.counts[Status.NEVER_COMMITS]:
        remarks.append("never commits")
    if cell.unfit == "M = K":
        remarks.append(cell.unfit)
    return ", ".join(remarks)


def fixed_settings(study: Study) -> str:
    settings = notable(study.cells[0].settings)
    hidden = (*study.varied, "protocol_version", "players", "arms")
    return describe({name: value for name, value in settings.items() if name not in hidden})


def exponent(fit: Fit) -> str:
    mean, low, high = fit.exponent
    if fit.saturated:
        return f"{mean:.2f} (too few cells to test)"
    return f"{mean:.2f}" if np.isnan(low) else f"{mean:.2f} ± {(high - low) / 2:.2f}"


def fits_table(study: Study) -> Table:
    rows: dict[tuple[object, ...], list[str]] = {}
    for fit in study.fits:
        label = study.label(fit.settings) or fit.settings["protocol"]
        blank = [label, MEASURE_NAMES[fit.measure], "–", "–", str(fit.cells)]
        row = rows.setdefault((*fit.settings.values(), fit.measure), blank)
        row[2 if fit.against == "players" else 3] = exponent(fit)
        if fit.arms_follow:
            row[3] = "K follows M"
    return Table(["", "cost", "exponent in M", "exponent in K", "cells"], list(rows.values()), 2)


def comparisons_table(study: Study) -> Table:
    def name(cell: CellGames) -> str:
        return study.label(cell.settings, without=list(game_settings(cell)))

    rows = [
        [
            study.label(game_settings(rival)) or "all",
            name(rival),
            name(baseline),
            *(with_interval(*difference) for difference in differences.values()),
            f"{pairs:,}",
        ]
        for baseline, rival, pairs, differences in compare(study.cells)
    ]
    return Table(["games", "protocol", "less", "regret", "comm rounds", "pairs"], rows, 3)


def worst_table(study: Study, folder: Path) -> Table:
    """Failures first, then the games whose regret is furthest above their cell's median."""
    candidates = []
    for cell in study.cells:
        regrets, failed = cell["regret"], np.isin(cell["status"], FAILURES)
        median = float(np.median(regrets))
        excess = (regrets - median) / max(abs(median), 1)
        for game in np.lexsort((-excess, ~failed))[:WORST_GAMES]:
            candidates.append(((failed[game], excess[game]), cell, game, median))
    candidates.sort(key=lambda candidate: candidate[0], reverse=True)
    place = str(folder) if not str(folder).startswith("-") else f"./{folder}"
    rows = [
        [
            f"{study.label(cell.settings)}, run {cell['run'][game]}".lstrip(", "),
            shlex.join(["rayagents", "trace", place, cell.game_id(game)]),
            cell["status"][game].replace("_", " "),
            number(cell["regret"][game]),
            number(median),
        ]
        for _, cell, game, median in candidates[:WORST_GAMES]
    ]
    return Table(["game", "replay with", "status", "regret", "cell's median"], rows, 3)
