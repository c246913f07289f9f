"""The tables that the terminal and the page both show."""

import shlex
from itertools import batched, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rayagents.analysis.comparison import compare, game_settings, standings
from rayagents.analysis.study import Study
from rayagents.analysis.summary import CellGames, Unfit
from rayagents.common.formatting import number, with_interval
from rayagents.game.outcome import Status
from rayagents.output.report.laws import exponent, local_slopes, protocol_fits, span
from rayagents.settings.labels import notable, setting_value
from rayagents.settings.table import LETTERS

WORST_GAMES = 5
FAILURES = (Status.INIT_FAILED.value, Status.WRONG_ARMS.value)


MAX_LEAGUE_TABLES = 40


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
            *(_value(study, cell, name) for name in names),
            *(with_interval(*cell.estimate(measure)) for measure in ("comm_rounds", "regret")),
            f"{cell.counts[Status.COMMITTED]:,}/{len(cell):,}",
            _remarks(cell),
        ]
        for cell in study.cells
    ]
    headings = [LETTERS.get(name, name.removeprefix("protocol_")) for name in names]
    return Table([*headings, "comm rounds", "regret", "committed", ""], rows, len(words))


def _value(study: Study, cell: CellGames, name: str) -> str:
    value = cell.settings[name]
    if name == "protocol":
        return study.describe({name: value})
    is_current = name == "protocol_version" and value in study.current.values()
    return f"{value} (current)" if is_current else setting_value(name, value)


def _remarks(cell: CellGames) -> str:
    counts = {"cut short": cell.cut_short}
    counts |= {name.replace("_", " "): cell.counts[Status(name)] for name in FAILURES}
    remarks = [f"{count:,} {what}" for what, count in counts.items() if count]
    if cell.counts[Status.NEVER_COMMITS]:
        remarks.append("never commits")
    if cell.unfit == Unfit.NOTHING_TO_LEARN:
        remarks.append(cell.unfit)
    return ", ".join(remarks)


def fixed_settings(study: Study) -> str:
    settings = notable(study.cells[0].settings)
    hidden = (*study.varied, "protocol_version", "players", "arms")
    return study.describe({name: value for name, value in settings.items() if name not in hidden})


def laws_table(study: Study) -> Table:
    rows = []
    for name, fits in protocol_fits(study):
        for fit in fits:
            no_law = "untested" if fit.saturated else "none"
            law = exponent(fit).strip("()") if fit.power_law else no_law
            where = span(fit).removeprefix("from ") + (", K with M" if fit.arms_follow else "")
            rows.append([name, where, local_slopes(fit), law])
    return Table(["protocol", "range", "local slopes", "exponent"], rows, 3)


def standings_table(study: Study) -> Table:
    rows = [
        [study.name(cell), f"{wins:,} of {games:,}", f"{clear_wins:,}", number(ratio)]
        for cell, games, wins, clear_wins, ratio in standings(study.cells)
    ]
    return Table(["protocol", "least regret", "clearly", "regret ÷ least"], rows, 1)


def league_tables(study: Study, columns: int) -> list[Table]:
    """Mean regret, with a row for each protocol and so many settings in each table."""
    games: dict[tuple[Any, ...], dict[str, str]] = {}
    labels: dict[tuple[Any, ...], str] = {}
    for cell in sorted(study.cells, key=lambda cell: tuple(game_settings(cell).values())):
        key = tuple(game_settings(cell).values())
        games.setdefault(key, {})[study.name(cell)] = with_interval(*cell.estimate("regret"))
        labels[key] = study.label(game_settings(cell)) or "regret"
    names, tables = dict.fromkeys(map(study.name, study.cells)), []
    for shown in islice(batched(games, columns, strict=False), MAX_LEAGUE_TABLES):
        rows = [
            [name, *(games[key].get(name, "–") for key in shown)]
            for name in names
            if any(name in games[key] for key in shown)
        ]
        tables.append(Table(["protocol", *(labels[key] for key in shown)], rows, 1))
    return tables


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
