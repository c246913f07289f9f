"""Picking the stored games that a report or a trace is about."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayagents.catalogue.lookup import find_protocol
from rayagents.errors import BadInput
from rayagents.results.parts import open_part, part_files, read_part, stored_parts
from rayagents.results.schema import INDEX, SCHEMA, SETTINGS
from rayagents.settings.table import COLUMN_TYPES

LISTS = ("arm_means", "phases", "curve")
MAX_SAMPLED, MIN_SAMPLED = 100_000, 2
"""To bound memory, lists are kept for so many games in all, but for at least so many a cell."""


def games_to_study(
    folder: Path,
    wanted: Callable[[pa.Table], NDArray[np.bool_]],
    with_lists: bool = True,
    derive: Callable[[pa.Table], pa.Table] = lambda games: games,
) -> pa.Table | None:
    """The games whose settings and run are `wanted`, with as much of each as a report reads.

    `derive` may add columns to each part while it still has its lists.
    """
    columns = [name for name in SCHEMA.names if name not in ("agents", "node", "seconds")]
    columns = [name for name in columns if with_lists or name not in ("arm_means", "curve")]
    parts, cells = [], set()
    for path in part_files(folder):
        with open_part(path) as part:
            if not (mask := wanted(part.read(INDEX))).any():
                continue
            games = part.read(columns).filter(mask)
        games = _with_shared_text(derive(games))
        parts.append(games if with_lists else games.drop_columns("phases"))
        if with_lists:
            cells |= set(
                zip(*games.group_by(SETTINGS).aggregate([]).to_pydict().values(), strict=True)
            )
            sampled = max(MIN_SAMPLED, MAX_SAMPLED // len(cells))
            parts = [_thinned(games, sampled) for games in parts]
        pa.default_memory_pool().release_unused()
    return pa.concat_tables(parts).unify_dictionaries() if parts else None


def _with_shared_text(games: pa.Table) -> pa.Table:
    """Each distinct text is held once."""
    for place, field in enumerate(games.schema):
        if field.type == pa.string() and field.name != "game_id":
            games = games.set_column(place, field.name, games[place].dictionary_encode())
    return games


def _thinned(games: pa.Table, sampled: int) -> pa.Table:
    """Without the lists of all but the first runs."""
    in_sample = games["run"].to_numpy() < sampled
    if games[LISTS[0]].null_count < np.count_nonzero(~in_sample):
        for name in LISTS:
            thinned = pc.if_else(in_sample, games[name], pa.scalar(None, games[name].type))
            games = games.set_column(games.column_names.index(name), name, thinned)
    return games


def select_games(folder: Path, filters: Mapping[str, Any], **reading: Any) -> pa.Table:
    """The games that match every filter. `runs` keeps the first so many of each cell."""
    wanted = dict(filters)
    if "protocol" in wanted:
        wanted["protocol"] = list(map(_stored_name, wanted["protocol"]))
    paths = stored_parts(folder)
    if games := games_to_study(folder, lambda index: _matches(index, wanted), **reading):
        return games
    index = pa.concat_tables(read_part(path, INDEX) for path in paths)
    held = [
        f"{name} {', '.join(map(str, sorted(index[name].unique().to_pylist())[:20]))}"
        for name in ("run" if name == "runs" else name for name in wanted)
    ]
    if not len(index):
        raise BadInput(f"There are no games in {folder}.")
    raise BadInput(f"No game in {folder} matches those options. It has {'; '.join(held)}.")


def _stored_name(spec: Any) -> str:
    """A user's protocol is matched by the name it is stored under, even if its file is gone."""
    try:
        return str(find_protocol(spec))
    except BadInput:
        return str(spec)


def _matches(games: pa.Table, wanted: dict[str, Any]) -> NDArray[np.bool_]:
    keep = np.ones(len(games), bool)
    for name, values in wanted.items():
        if name == "runs":
            keep &= games["run"].to_numpy() < values
        elif name == "arms":
            players, arms = games["players"].to_numpy(), games["arms"].to_numpy()
            keep &= np.any([arms == count.given(players) for count in values], axis=0)
        elif name == "protocol_version":  # alone, or after its protocol
            in_full = pc.binary_join_element_wise(games["protocol"], games[name], " ")
            keep &= np.isin(games[name].to_numpy(), values) | np.isin(in_full.to_numpy(), values)
        else:
            keep &= np.isin(games[name].to_numpy(), list(map(COLUMN_TYPES[name], values)))
    return keep


def find_game(folder: Path, game_id: str) -> dict[str, Any]:
    """The row of a game, by its id or by enough of the start of it."""
    prefix = game_id.strip().lower()
    found: dict[str, dict[str, Any]] = {}
    for path in stored_parts(folder):
        with open_part(path) as part:
            if pc.any(mask := pc.starts_with(part.read(["game_id"])["game_id"], prefix)).as_py():
                matching = part.read().filter(mask).slice(0, 2).to_pylist()
                found |= {row["game_id"]: row for row in matching}
    if len(found) != 1:
        how_many = "Several" if found else "No"
        raise BadInput(f"{how_many} games in {folder} have an id that starts with {game_id!r}.")
    return next(iter(found.values()))
