"""What the games of each cell add up to. Cells with different settings are never mixed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import stdtrit

from rayagents.errors import unknown
from rayagents.game.outcome import Status
from rayagents.plan import Floats, Ints
from rayagents.results.schema import MEASURES, SETTINGS
from rayagents.settings.labels import split_spec
from rayagents.settings.table import KINDS

SIZES = ("players", "arms")
MAX_UNFINISHED = 0.1
"""The share of a cell's games that may be cut short, or fail, before its costs mislead a fit."""


class Unfit(StrEnum):
    """Why a cell's costs say nothing of a growth law."""

    NOTHING_TO_LEARN = "M = K"
    CUT_SHORT = "cut short"
    INIT_FAILED = "init failed"


class Estimate(NamedTuple):
    """A mean and its 95% interval, whose ends are NaN if there is too little data for one."""

    mean: float
    low: float
    high: float


def estimates(values: Floats, may_be_negative: bool = False) -> tuple[Floats, Floats, Floats]:
    """The mean of each column, and the ends of its interval.

    That is Student's interval, taken on a logarithmic scale for a cost that is never negative: it
    then stays positive, and reaches further up, where a skewed cost's rare large games lie.
    """
    shifted = values - values[0]  # so that equal values give exactly that value
    means, half = values[0] + shifted.mean(axis=0), np.nan
    if len(values) > 1:
        half = stdtrit(len(values) - 1, 0.975) * shifted.std(axis=0, ddof=1) / np.sqrt(len(values))
    is_cost = (values.min(axis=0) >= 0) & (means > 0) & (not may_be_negative)
    factor = np.exp(np.where(is_cost, half, 0) / np.where(is_cost, means, 1))
    lows = np.where(is_cost, means / factor, means - half)
    return means, lows, np.where(is_cost, means * factor, means + half)


def quantiles(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Of each column: its median, and the tenth of the games below and above."""
    median, low, high = np.quantile(values, [0.5, 0.1, 0.9], axis=0)
    return median, low, high


def estimate(values: Floats, may_be_negative: bool = False) -> Estimate:
    if not len(values):
        return Estimate(np.nan, np.nan, np.nan)
    return Estimate(*map(float, estimates(values, may_be_negative)))


class _Columns(dict[str, Any]):
    """A table's columns as arrays, converted once for all its cells."""

    def __init__(self, games: pa.Table):
        self.games = games

    def __missing__(self, name: str) -> Any:
        if name not in self.games.column_names:
            raise unknown("column", name, self.games.column_names)
        column = self.games[name]
        if pa.types.is_dictionary(column.type):  # the rows then share one copy of each text
            column = column.combine_chunks()
            self[name] = column.dictionary.to_numpy(False)[column.indices.to_numpy()]
        else:
            self[name] = column.to_numpy()
        return self[name]


@dataclass(frozen=True, eq=False)
class CellGames:
    """The games of one cell, in the order of their runs."""

    settings: dict[str, Any]
    rows: Ints
    _columns: _Columns
    _estimates: dict[str, Estimate] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> Any:
        return self._columns[column][self.rows]

    def has(self, column: str) -> bool:
        return column in self._columns.games.column_names

    def game_id(self, game: int) -> str:
        return self._columns.games["game_id"][self.rows[game]].as_py()

    def nested(self, column: str, most: int | None = None) -> pa.Array:
        """A column of lists, in no set order, for the first `most` games or all that have them."""
        rows, first, pieces = self.rows[:most], 0, []
        # `take` on the whole column would first copy all of it into one array.
        for chunk in self._columns.games[column].chunks:
            pieces.append(chunk.take(rows[(rows >= first) & (rows < first + len(chunk))] - first))
            first += len(chunk)
        return pa.concat_arrays(pieces).drop_null()

    @property
    def protocol_and_version(self) -> tuple[str, str]:
        return self.settings["protocol"], self.settings["protocol_version"]

    @property
    def family(self) -> dict[str, Any]:
        """Its settings but for the players and arms."""
        return {name: value for name, value in self.settings.items() if name not in SIZES}

    def values(self, measure: str) -> Floats:
        """A measure's values, without the nulls."""
        values = self[measure].astype(np.float64)
        return values[~np.isnan(values)]

    def estimate(self, measure: str) -> Estimate:
        if measure not in self._estimates:
            self._estimates[measure] = estimate(self.values(measure))
        return self._estimates[measure]

    def quantiles(self, measure: str) -> Estimate:
        values = self.values(measure)
        return Estimate(*map(float, quantiles(values if len(values) else np.array([np.nan]))))

    @property
    def unevenness(self) -> float:
        """The worst agent's regret as a multiple of the average agent's, where equal shares are
        fair."""
        if not self.is_plain:
            return np.nan
        average = self.estimate("regret").mean / self.settings["players"]
        return self.estimate("worst_agent_regret").mean / average if average > 0 else np.nan

    @cached_property
    def counts(self) -> dict[Status, int]:
        statuses = self["status"]
        return {status: int(np.count_nonzero(statuses == status.value)) for status in Status}

    @cached_property
    def cut_short(self) -> int:
        """How many games the horizon ended before they could commit, and so finish talking."""
        return self.counts[Status.UNCOMMITTED]

    @property
    def is_plain(self) -> bool:
        """Whether all agents have the same means and play throughout, as our theory takes it."""
        same_means = not self.settings["means"].startswith("matrix:")
        return same_means and self.settings["arrivals"] == "together"

    @property
    def talk_over_learning(self) -> float:
        """Communication regret as a multiple of exploration regret."""
        learning = self.estimate("explore_regret").mean
        return self.estimate("comm_regret").mean / learning if learning > 0 else np.nan

    @property
    def unfit(self) -> Unfit | None:
        if self.settings["players"] == self.settings["arms"] and self.is_plain:
            return Unfit.NOTHING_TO_LEARN
        if self.cut_short > MAX_UNFINISHED * len(self):
            return Unfit.CUT_SHORT
        failed = self.counts[Status.INIT_FAILED] > MAX_UNFINISHED * len(self)
        return Unfit.INIT_FAILED if failed else None


def split_into_cells(games: pa.Table, protocols: Sequence[str] = ()) -> list[CellGames]:
    """The cells of a table. First come `protocols`, and then SIC-MMAB, as the baseline."""
    index = games.select(SETTINGS).append_column("row", pa.array(np.arange(len(games))))
    groups = index.group_by(SETTINGS, use_threads=False).aggregate([("row", "list")])
    columns, cells = _Columns(games), []
    for settings, listed in zip(
        groups.select(SETTINGS).to_pylist(), groups["row_list"], strict=True
    ):
        rows = listed.values.to_numpy()
        each_run_once = np.unique(columns["run"][rows], return_index=True)[1]
        cells.append(CellGames(settings, rows[each_run_once], columns))

    names = dict.fromkeys([*protocols, "sic-mmab"])
    places = {name: place for place, name in enumerate(names)}

    def place(spec: str) -> int:
        return min(places.get(name, len(places)) for name in (spec, split_spec(spec)[0]))

    order = ("protocol", "protocol_version", *KINDS, "horizon", *SIZES)
    return sorted(
        cells,
        key=lambda cell: (
            place(cell.settings["protocol"]),
            _with_numbers(cell.settings["protocol"]),
            *(cell.settings[name] for name in order),
        ),
    )


def _with_numbers(spec: str) -> list[Any]:
    """So that m=8 sorts before m=40."""
    pieces = re.split(r"(\d+(?:\.\d+)?)", spec)
    return [float(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def varied_settings(cells: Sequence[CellGames]) -> list[str]:
    """The settings that differ between cells. A version counts only where one protocol has two."""
    varied = [name for name in SETTINGS if len({cell.settings[name] for cell in cells}) > 1]
    versions = {(cell.settings["protocol"], cell.settings["protocol_version"]) for cell in cells}
    if len(versions) == len(dict(versions)):
        return [name for name in varied if name != "protocol_version"]
    return varied


def summary_rows(cells: Sequence[CellGames], metrics: Sequence[str] = ()) -> list[dict[str, Any]]:
    """A row for each cell: the rows of summary.csv."""
    rows = []
    for cell in cells:
        row = {**cell.settings, "runs": len(cell)}
        row |= {status.value: count / len(cell) for status, count in cell.counts.items()}
        row["cut_short"] = cell.cut_short / len(cell)
        row["unevenness"] = cell.unevenness
        for measure in ("commit_round", *MEASURES, *metrics):
            row |= {f"{measure}_{end}": v for end, v in cell.estimate(measure)._asdict().items()}
            ends = (f"{measure}_{end}" for end in ("median", "p10", "p90"))
            row |= dict(zip(ends, cell.quantiles(measure), strict=True))
        rows.append(row)
    return rows
