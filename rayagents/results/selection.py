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
from rayagents.results.parts import part_files, read_part, stored_parts
from rayagents.results.schema import INDEX, SCHEMA, SETTINGS
from rayagents.settings.table import READERS
from rayagents.settings.specs import named_specs

FILTERS = ("players", "arms", "horizon", "runs", "seed", "protocol", "means", "order", "rewards")
LISTS = ("arm_means", "phases", "curve")
MAX_SAMPLED, MIN_SAMPLED = 250_000, 50
"""To bound memory, lists are kept for so many games in all, but for at least so many a cell."""


def games_to_study(
    folder: Path, wanted: Callable[[pa.Table], NDArray[np.bool_]], with_lists: bool = True
) -> pa.Table | None:
    """The games whose settings and run are `wanted`, with as much of each as a report reads."""
    chosen, cells = {}, set()
    for path in part_files(folder):
        if (mask := wanted(index := read_part(path, INDEX))).any():
            chosen[path] = mask
            settings = index.filter(mask).group_by(SETTINGS).aggregate([]).to_pydict()
            cells |= set(zip(*settings.values(), strict=True))
    if not chosen:
        return None

    columns = [name for name in SCHEMA.names if name not in ("agents", "node", "seconds")]
    columns = [name for name in columns if with_lists or name not in LISTS]
    sampled, parts = max(MIN_SAMPLED, MAX_SAMPLED // len(cells)), []
    for path, mask in chosen.items():
        part = read_part(path, columns).filter(mask)
        if with_lists and not (in_sample := part["run"].to_numpy() < sampled).all():
            for name in LISTS:
                thinned = pc.if_else(in_sample, part[name], pa.scalar(None, part[name].type))
                part = part.set_column(columns.index(name), name, thinned)
        parts.append(part)
    return pa.concat_tables(parts)


def select_games(folder: Path, options: Mapping[str, Any]) -> pa.Table:
    """The games that match every option given. `runs` keeps the first so many of each cell."""
    wanted = {
        name: _protocol_names(options[name]) if name == "protocol" else READERS[name](options[name])
        for name in FILTERS
        if name in options
    }
    paths = stored_parts(folder)
    if not (games := games_to_study(folder, lambda index: _matches(index, wanted))):
        index = pa.concat_tables(read_part(path, INDEX) for path in paths)
        held = (
            f"{name} {', '.join(map(str, sorted(index[name].unique().to_pylist())[:20]))}"
            for name in wanted
            if name != "runs"
        )
        raise BadInput(f"No game in {folder} matches those options. It has {'; '.join(held)}.")
    return games


def _protocol_names(specs: Any) -> list[str]:
    """A user's protocol is matched by the name it is stored under, even if its file is gone."""
    names = []
    for spec in named_specs(specs):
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
    prefix = game_id.strip().lower()
    found: dict[str, dict[str, Any]] = {}
    for part in map(read_part, stored_parts(folder)):
        matching = part.filter(pc.starts_with(part["game_id"], prefix))
        found |= {row["game_id"]: row for row in matching.slice(0, 2).to_pylist()}
    if len(found) != 1:
        how_many = "Several" if found else "No"
        raise BadInput(f"{how_many} games in {folder} have an id that starts with {game_id!r}.")
    return next(iter(found.values()))
