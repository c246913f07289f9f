"""What protocols recorded, as measures like any other."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayagents.results.schema import SCHEMA


def with_metric_columns(games: pa.Table) -> tuple[pa.Table, list[str]]:
    """A column for each name, and their names: a game's mean over the agents that recorded it.

    A metric that has the name of another column is called `metric_NAME`.
    """
    if "metrics" not in games.column_names:
        return games, []
    lists = games["metrics"].combine_chunks()
    entries, game = lists.flatten(), lists.value_parent_indices().to_numpy()
    if not len(entries):
        return games, []
    names, values, columns = entries.field("name"), entries.field("value").to_numpy(), []
    for name in sorted(names.unique().to_pylist()):
        named = pc.equal(names, name).to_numpy(zero_copy_only=False)
        counts = np.bincount(game[named], minlength=len(games))
        totals = np.bincount(game[named], values[named], minlength=len(games))
        column = name
        while column in (*SCHEMA.names, *games.column_names):
            column = f"metric_{column}"
        means = pa.array(totals / np.maximum(counts, 1), mask=counts == 0)
        games = games.append_column(column, means)
        columns.append(column)
    return games, columns
