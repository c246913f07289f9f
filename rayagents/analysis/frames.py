"""From whatever holds games to a table that can be studied."""

from typing import Any

import numpy as np
import pyarrow as pa

from rayagents.errors import BadInput
from rayagents.results.migration import with_additions
from rayagents.results.schema import INDEX


def as_table(games: Any) -> pa.Table:
    """A pyarrow table, a pandas or Polars frame, or a list of rows."""
    if isinstance(games, list):
        games = pa.Table.from_pylist(games)
    elif hasattr(games, "to_arrow"):
        games = games.to_arrow()
    elif hasattr(games, "to_parquet"):
        games = pa.Table.from_pandas(games, preserve_index=False)
    if not isinstance(games, pa.Table):
        raise BadInput(f"Games come as a table or a data frame, not as a {type(games).__name__}.")
    if not len(games):
        raise BadInput("There are no games to look at.")
    if missing := [name for name in INDEX[:4] if name not in games.column_names]:
        raise BadInput(f"These games lack the column {missing[0]!r}, which tells cells apart.")
    return with_phase_counts(with_additions(games))


def with_phase_counts(games: pa.Table) -> pa.Table:
    """Communication rounds in their two parts: `comm_phases`, and `rounds_a_phase`."""
    if "phases" not in games.column_names or "comm_phases" in games.column_names:
        return games
    counts: list[np.ndarray] = [np.zeros(0)]
    for lists in games["phases"].chunks:
        phases = lists.flatten()
        talked = phases.field("comm_rounds").to_numpy() > 0 if len(phases) else None
        parents = np.repeat(np.arange(len(lists)), lists.value_lengths().fill_null(0).to_numpy())
        counts.append(np.bincount(parents, talked, len(lists)))
    comm_phases, rounds = np.concatenate(counts), games["comm_rounds"].to_numpy()
    games = games.append_column("comm_phases", pa.array(comm_phases))
    return games.append_column("rounds_a_phase", pa.array(rounds / np.maximum(comm_phases, 1)))
