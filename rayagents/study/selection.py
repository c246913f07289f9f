"""Picking stored games by the sweep's options."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayagents.catalogue.lookup import find_protocol
from rayagents.errors import BadInput
from rayagents.study.parts import ordered_rows, read_parts
from rayagents.study.settings import READERS
from rayagents.study.specs import several

FILTERS = ("players", "arms", "horizon", "runs", "seed", "protocol", "means", "order", "rewards")


def select_games(folder: Path, options: Mapping[str, Any]) -> pa.Table:
    """The games that match every option given. `runs` keeps the first so many of each cell."""
    wanted = {
        name: _protocol_names(options[name]) if name == "protocol" else READERS[name](options[name])
        for name in FILTERS
        if name in options
    }
    parts = [part.filter(_matches(part, wanted)) if wanted else part for part in read_parts(folder)]
    games = pa.concat_tables(parts)
    if not len(games):
        raise BadInput(f"No game in {folder} matches those options.")
    rows = ordered_rows(games)
    return games if len(rows) == len(games) else games.take(rows)


def _protocol_names(specs: Any) -> list[str]:
    """A user's protocol is matched by the name it is stored under, even if its file is gone."""
    names = []
    for spec in several(specs):
        try:
            names.append(str(find_protocol(spec)))
        except BadInput:
            names.append(str(spec))
    return names


def _matches(games: pa.Table, wanted: dict[str, Any]) -> NDArray[np.bool_]:
    keep = np.ones(len(games), bool)
    for name, values in wanted.items():
        column = games["run" if name == "runs" else name].to_numpy()
        if name == "runs":
            keep &= column < values
        elif name == "arms":
            players = games["players"].to_numpy()
            keep &= np.any([column == count.given(players) for count in values], axis=0)
        else:
            values = values if isinstance(values, tuple | list) else [values]
            keep &= np.isin(column, [str(v) if column.dtype == object else v for v in values])
    return keep


def find_game(folder: Path, game_id: str) -> dict[str, Any]:
    """The row of a game, by its id or by enough of the start of it."""
    import pyarrow.compute as pc

    prefix = game_id.strip().lower()
    found: dict[str, dict[str, Any]] = {}
    for part in read_parts(folder):
        matching = part.filter(pc.starts_with(part["game_id"], prefix))
        found |= {row["game_id"]: row for row in matching.slice(0, 2).to_pylist()}
    if len(found) != 1:
        how_many = "Several" if found else "No"
        raise BadInput(f"{how_many} games in {folder} have an id that starts with {game_id!r}.")
    return next(iter(found.values()))
