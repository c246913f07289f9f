"""Giving games of an earlier format the columns that have been added since. Nothing stored
changes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rayagents.results.schema import SCHEMA
from rayagents.settings.reading import stored_default
from rayagents.settings.table import GAME_SETTINGS


class Addition(NamedTuple):
    needs: tuple[str, ...]
    """The older columns that it is worked out from."""
    values: Callable[[pa.Table], Any]


def _default(name: str, games: pa.Table) -> pa.Array:
    return pa.repeat(stored_default(name), len(games))


def _worst_agent_regret(games: pa.Table) -> Any:
    agents = games["agents"].combine_chunks()
    worst = np.full(len(games), -np.inf)
    regrets = agents.flatten().field("regret").to_numpy()
    np.maximum.at(worst, agents.value_parent_indices().to_numpy(), regrets)
    return worst


ADDITIONS = {
    **{name: Addition((), partial(_default, name)) for name in GAME_SETTINGS},
    "worst_agent_regret": Addition(("agents",), _worst_agent_regret),
    "metrics": Addition((), lambda games: [[]] * len(games)),
}


def columns_to_read(wanted: Sequence[str], stored: Sequence[str]) -> list[str]:
    sources = (
        ADDITIONS[name].needs if name in ADDITIONS and name not in stored else (name,)
        for name in ("run", *wanted)  # never none, as the rows must be counted
    )
    return list(dict.fromkeys(name for names in sources for name in names))


def with_additions(games: pa.Table, wanted: Sequence[str] = SCHEMA.names) -> pa.Table:
    """Add those of the wanted columns that are missing and can be worked out."""
    for name in wanted:
        addition = None if name in games.column_names else ADDITIONS.get(name)
        if addition and set(addition.needs) <= set(games.column_names):
            field = SCHEMA.field(name)
            games = games.append_column(field, pa.array(addition.values(games), field.type))
    return games
